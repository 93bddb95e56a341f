"""A batch of envs, as every source of them provides it."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from optree import tree_map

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


def joined(batches: list[Any]) -> Any:
    """Trees of arrays, as one tree with the rows of all."""
    return tree_map(lambda *arrays: np.concatenate(arrays), *batches)


def joined_steps(steps: list[Step]) -> Step:
    """The steps of several batches, as the step of one."""
    ending = [step for step in steps if step.final_observation is not None]
    infos = [info for step in ending for info in step.final_info or [{}] * step.ended.sum()]
    final = joined([step.final_observation for step in ending]) if ending else None
    return Step._make([*joined([step[:5] for step in steps]), final, infos if any(infos) else None])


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
