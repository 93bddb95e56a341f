"""What the built-in tasks share: a batch of small worlds in a few integer arrays."""

from abc import abstractmethod
from typing import Any

import numpy as np

from fun.envs.interface import Envs, Step
from fun.envs.spaces import Spaces

# North, east, south and west, as (x, y).
MOVES = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])


class Task(Envs):
    """Every array attribute is state, with one row per env, and is saved."""

    spaces: Spaces
    time_limit: int

    def __init__(self, count: int) -> None:
        self.count = count
        self.random = np.random.default_rng(0)
        self.clock = np.zeros(count, int)

    @property
    @abstractmethod
    def best_score(self) -> float:
        """The expected return of the best policy."""

    @abstractmethod
    def begin(self, envs: np.ndarray) -> None:
        """Starts an episode in the envs with these indices."""

    @abstractmethod
    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Moves every env, and gives the rewards and which episodes are over."""

    @abstractmethod
    def features(self) -> list[np.ndarray]:
        """The columns of the observation."""

    def observe(self) -> np.ndarray:
        return np.column_stack(self.features()).astype(np.float32)

    def reset(self, seeds: np.ndarray) -> np.ndarray:
        self.random = np.random.default_rng(seeds)
        return self._restart(np.arange(self.count))

    def send(self, actions: np.ndarray) -> None:
        self._result = self.advance(actions)

    def receive(self) -> Step:
        reward, terminated = self._result
        reward = reward.astype(np.float32)  # a copy, as a restart may change the task's own array
        self.clock += 1
        truncated = (self.clock >= self.time_limit) & ~terminated
        observation, final = self.observe(), None
        if (ended := terminated | truncated).any():
            observation, final = self._restart(np.flatnonzero(ended)), observation[ended]
        return Step(observation, reward, terminated, truncated, np.zeros_like(ended), final)

    def snapshot(self) -> Any:
        arrays = {name: value.tolist() for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return self.random.bit_generator.state, arrays

    def restore(self, snapshot: Any) -> np.ndarray:
        self.random.bit_generator.state, arrays = snapshot
        for name, value in arrays.items():
            getattr(self, name)[:] = value
        return self.observe()

    def _restart(self, envs: np.ndarray) -> np.ndarray:
        self.clock[envs] = 0
        self.begin(envs)
        return self.observe()
