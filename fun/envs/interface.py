"""The one interface to which every source of environments is adapted."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np


class Spaces(NamedTuple):
    """An observation is a uint8 image [height, width, channels] or a float32 vector [size]."""

    shape: tuple[int, ...]
    actions: int

    @property
    def is_image(self) -> bool:
        return len(self.shape) == 3

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.uint8 if self.is_image else np.float32)


class Step(NamedTuple):
    """One row per env. An env whose episode ended has already begun the next."""

    observation: np.ndarray
    reward: np.ndarray  # the true one, unclipped
    terminated: np.ndarray
    truncated: np.ndarray
    life_lost: np.ndarray
    final_observation: np.ndarray | None  # one row per env that ended; None if none did

    @property
    def ended(self) -> np.ndarray:
        return self.terminated | self.truncated


class Envs(ABC):
    """A batch of envs. Between `send` and `receive` they may run in the background."""

    @abstractmethod
    def reset(self, seeds: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def send(self, actions: np.ndarray) -> None: ...

    @abstractmethod
    def receive(self) -> Step: ...

    def step(self, actions: np.ndarray) -> Step:
        self.send(actions)
        return self.receive()

    def snapshot(self) -> Any:
        """Plain Python data from which `restore` goes on exactly, or None if the envs cannot be saved."""
        return None

    def restore(self, snapshot: Any) -> np.ndarray | None:
        """The observations at the time of the snapshot, or None if the games could not be brought back."""
        return None

    def close(self) -> None:  # noqa: B027 (most envs hold nothing)
        pass
