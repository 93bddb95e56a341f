"""A batch of envs, as every source of them provides it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np

from fun.envs.spaces import Observation
from fun.errors import RunError


def crash(error: Exception) -> RunError:
    """What an env's own exception is reported as."""
    return RunError(f"The env crashed with {type(error).__name__}: {error}")


class Step(NamedTuple):
    """One row per env. An env whose episode ended has already begun the next."""

    observation: Observation
    reward: np.ndarray  # the true one, unclipped
    terminated: np.ndarray
    truncated: np.ndarray
    life_lost: np.ndarray
    final_observation: Observation | None  # one row per env that ended; None if none did
    final_info: list[dict[str, float]] | None = None  # likewise: the numbers in its last `info`, if there are any

    @property
    def ended(self) -> np.ndarray:
        return self.terminated | self.truncated


class Envs(ABC):
    """A batch of envs. Between `send` and `receive` they may run in the background."""

    @abstractmethod
    def reset(self, seeds: np.ndarray) -> Observation: ...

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

    def restore(self, snapshot: Any) -> Observation | None:
        """The observations at the time of the snapshot, or None if the episodes could not be brought back."""
        return None

    def close(self) -> None:  # noqa: B027 (most envs hold nothing)
        pass
