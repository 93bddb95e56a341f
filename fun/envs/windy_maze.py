"""The windy ant maze of the tabular mode as a Gymnasium env, with its exact optimum."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from fun.envs.finite.grid import WINDY_MAP, read_map
from fun.envs.finite.mdp import MDP
from fun.envs.finite.problems import WINDS, windy_maze


class WindyMaze(gymnasium.Env):
    """The ant stands (0) or moves with the wind (1), and earns 1 for each step that it begins on a goal.

    It sees its cell and the wind, each one-hot. The task never ends.
    """

    def __init__(self, map: str | Path | None = None) -> None:
        self._problem = windy_maze(read_map(WINDY_MAP if map is None else map))
        states, actions, _ = self._problem.successors.shape
        self._cells = states // WINDS
        self.observation_space = spaces.Box(0, 1, (self._cells + WINDS,), np.float32)
        self.action_space = spaces.Discrete(actions)
        self.state = 0  # as `mdp` numbers them

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.state = int(self.np_random.choice(len(self._problem.start), p=self._problem.start))
        return self._observe(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        outcome = self.state, int(action), self.np_random.integers(WINDS)
        self.state = int(self._problem.successors[outcome])
        return self._observe(), float(self._problem.rewards[-1][outcome]), False, False, {}

    def mdp(self, discount: float) -> MDP:
        return self._problem.mdp(discount)

    def optimal_return(self, steps: int, discount: float = 1) -> float:
        """The most discounted reward that any policy can expect in the first `steps` steps after a reset."""
        mdp, values = self.mdp(discount), np.zeros(len(self._problem.start))
        for _ in range(steps):
            values = mdp.backup(values).max(axis=1)
        return float(self._problem.start @ values)

    def _observe(self) -> np.ndarray:
        cell, wind = divmod(self.state, WINDS)
        observation = np.zeros(self._cells + WINDS, np.float32)
        observation[[cell, self._cells + wind]] = 1
        return observation
