"""Walk from the centre of a square to the wall that a cue names."""

import numpy as np
from gymnasium.spaces import Discrete

from fun.envs.spaces import Spaces, vector
from fun.envs.tasks.base import MOVES, Task


class Compass(Task):
    """The agent sees its position and the cue. Any wall ends the episode, and the named one pays 1."""

    spaces = Spaces(vector(6), Discrete(4))

    def __init__(self, count: int, radius: int = 10, time_limit: int = 100) -> None:
        super().__init__(count)
        self.radius, self.time_limit = radius, time_limit
        self.position = np.zeros((count, 2), int)
        self.cue = np.zeros(count, int)

    @property
    def best_score(self) -> float:
        return float(self.time_limit >= self.radius)

    def begin(self, envs: np.ndarray) -> None:
        self.position[envs] = 0
        self.cue[envs] = self.random.integers(4, size=len(envs))

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.position += MOVES[actions]
        at_wall = np.abs(self.position).max(1) == self.radius
        return at_wall & (actions == self.cue), at_wall

    def features(self) -> list[np.ndarray]:
        return [self.position / self.radius, np.eye(4)[self.cue]]
