"""Find a hidden platform, then find it again from other starts."""

import numpy as np
from gymnasium.spaces import Discrete

from fun.envs.spaces import Spaces, vector
from fun.envs.tasks.base import MOVES, Task


class WaterMaze(Task):
    """The platform pays 1, and stays put for the episode. The step after a trial's end begins the next.

    The first trial is long enough to sweep the pool. The others leave time only to swim straight there.
    """

    spaces = Spaces(vector(5), Discrete(4))

    def __init__(self, count: int, size: int = 5, trials: int = 5) -> None:
        super().__init__(count)
        self.size, self.trials = size, trials
        self.crossing = 2 * (size - 1)
        self.sweep = self.crossing + size * size
        self.time_limit = trials * (self.sweep + 1)  # never reached
        self.position = np.zeros((count, 2), int)
        self.platform = np.zeros((count, 2), int)
        self.breath = np.zeros(count, int)  # steps left in this trial
        self.trial = np.zeros(count, int)
        self.paid = np.zeros(count, int)

    @property
    def best_score(self) -> float:
        return self.trials

    def begin(self, envs: np.ndarray) -> None:
        self.trial[envs] = self.paid[envs] = 0
        self.platform[envs] = self.random.integers(self.size, size=(len(envs), 2))
        self._drop(envs, self.sweep)

    def _drop(self, envs: np.ndarray, breath: int) -> None:
        """Anywhere but on the platform."""
        cells = self.size * self.size
        cell = (self.platform[envs] @ [self.size, 1] + self.random.integers(1, cells, len(envs))) % cells
        self.position[envs], self.breath[envs] = np.column_stack(np.divmod(cell, self.size)), breath

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        leaving = self.breath == 0
        self.position = (self.position + MOVES[actions]).clip(0, self.size - 1)
        self.breath -= 1
        self._drop(np.flatnonzero(leaving), self.crossing)
        self.paid = (self.position == self.platform).all(1).astype(int)
        self.breath *= 1 - self.paid
        self.trial += self.breath == 0
        return self.paid, self.trial == self.trials

    def features(self) -> list[np.ndarray]:
        return [self.position / self.size, self.paid, self.breath / self.sweep, self.trial / self.trials]
