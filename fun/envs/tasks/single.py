"""A built-in task as an ordinary Gymnasium env."""

from typing import Any

import gymnasium as gym
import numpy as np

from fun.envs.tasks import TASKS


class TaskEnv(gym.Env):
    def __init__(self, task: str, **parameters: Any) -> None:
        self.task = TASKS[task](1, **parameters)
        self.observation_space = gym.spaces.Box(-1, 1, self.task.spaces.shape)
        self.action_space = gym.spaces.Discrete(self.task.spaces.actions)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        return self.task.reset(self.np_random.integers(2**31, size=1))[0], {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        step = self.task.step(np.array([action]))
        seen = step.observation if step.final_observation is None else step.final_observation
        return seen[0], float(step.reward[0]), bool(step.terminated[0]), bool(step.truncated[0]), {}
