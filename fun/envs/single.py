"""One env as its user knows it: an ordinary Gymnasium env, and the way from its values to an agent's."""

from typing import Any

import gymnasium as gym
import numpy as np
from optree import tree_map

from fun.envs.interface import Envs
from fun.envs.spaces import Observation, Spaces


class SingleEnv(gym.Env):
    """A batch of one, behind Gymnasium's interface."""

    def __init__(self, envs: Envs, spaces: Spaces) -> None:
        self.envs = envs
        self.observation_space, self.action_space = spaces

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, dict]:
        super().reset(seed=seed)
        return _only(self.envs.reset(self.np_random.integers(2**31, size=1))), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict]:
        step = self.envs.step(np.array([action]))
        seen = step.observation if step.final_observation is None else step.final_observation
        return _only(seen), float(step.reward[0]), bool(step.terminated[0]), bool(step.truncated[0]), {}

    def close(self) -> None:
        self.envs.close()


def _only(batch: Observation) -> Observation:
    return tree_map(lambda rows: rows[0], batch)


class Codec:
    """For an env whose values already are an agent's."""

    def __init__(self, spaces: Spaces) -> None:
        self.spaces = spaces

    def encode(self, observation: Any, info: dict[str, Any] | None = None) -> Observation:
        """New arrays, in the agent's types. A ValueError, TypeError or LookupError if it is no such observation."""
        return tree_map(lambda space, part: np.array(part, space.dtype, order="C"), self.spaces.parts, observation)

    def decode(self, action: np.ndarray) -> Any:
        """One of the agent's actions as the env takes it."""
        return action if action.ndim else int(action)
