"""Gymnasium envs for tests. Their ids are `tests.toy_envs:NAME-v0`."""

import os
import time

import gymnasium as gym
import numpy as np


class Counting(gym.Env):
    """Shows its step, and pays the step's number times the action, so that any slip by one shows."""

    observation_space = gym.spaces.Box(0, np.inf, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self, length=7, truncates=False):
        self.length, self.truncates = length, truncates

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.t = 0
        return np.zeros(1, np.float32), {}

    def step(self, action):
        self.t += 1
        over = self.t == self.length
        return (
            np.full(1, self.t, np.float32),
            self.t * action,
            over and not self.truncates,
            over and self.truncates,
            {},
        )


class Faulty(Counting):
    """Misbehaves once it has made `after` steps in this process."""

    def __init__(self, fault, after):
        super().__init__()
        self.fault, self.steps_left = fault, after

    def step(self, action):
        observation, reward, *rest = super().step(action)
        self.steps_left -= 1
        if self.steps_left < 0:
            if self.fault == "crash":
                raise ValueError("the robot fell over")
            if self.fault == "slow":
                time.sleep(0.05)
            if self.fault == "nan":
                reward = float("nan")
            if self.fault == "unseeded":
                observation += int.from_bytes(os.urandom(2))
        return observation, reward, *rest


class Sampled(gym.Env):
    """Shows samples of any space, and wants actions that start at -1."""

    action_space = gym.spaces.Discrete(3, start=-1)

    def __init__(self, space):
        self.observation_space = SPACES[space]

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.sample(), {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation_space.sample(), action, action == 1, False, {}


SPACES = {
    "hwc": gym.spaces.Box(0, 255, (24, 32, 3), np.uint8),
    "chw": gym.spaces.Box(0, 255, (3, 24, 32), np.uint8),
    "grey": gym.spaces.Box(0, 255, (24, 32), np.uint8),
    "stacked": gym.spaces.Box(0, 255, (2, 24, 32, 3), np.uint8),
    "float_image": gym.spaces.Box(0, 1, (24, 32, 3)),
    "tiny_image": gym.spaces.Box(0, 255, (7, 7, 3), np.uint8),
    "discrete": gym.spaces.Discrete(5),
    "dict": gym.spaces.Dict(place=gym.spaces.Discrete(4), speed=gym.spaces.Box(-1, 1, (2,))),
    "sequence": gym.spaces.Sequence(gym.spaces.Discrete(2)),
}

for env in (Counting, Faulty, Sampled):
    gym.register(f"{env.__name__}-v0", env)
