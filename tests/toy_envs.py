"""Gymnasium envs for tests. Their ids are `tests.toy_envs:NAME-v0`."""

import os
import random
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
        return self.look(), {}

    def look(self):
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.shown = self.observation_space.sample()
        return self.shown

    def step(self, action):
        assert self.action_space.contains(action)
        return self.look(), action, action == 1, False, {}


SPACES = {
    "hwc": gym.spaces.Box(0, 255, (24, 32, 3), np.uint8),
    "chw": gym.spaces.Box(0, 255, (3, 24, 32), np.uint8),
    "grey": gym.spaces.Box(0, 255, (24, 32), np.uint8),
    "stacked": gym.spaces.Box(0, 255, (2, 24, 32, 3), np.uint8),
    "float_image": gym.spaces.Box(0, 1, (24, 32, 3)),
    "tiny_image": gym.spaces.Box(0, 255, (7, 7, 3), np.uint8),
    "discrete": gym.spaces.Discrete(5),
    "dict": gym.spaces.Dict(place=gym.spaces.Discrete(4), speed=gym.spaces.Box(-1, 1, (2,))),
    "unbounded_image": gym.spaces.Box(-np.inf, np.inf, (24, 32)),
    "deep_image": gym.spaces.Box(0, 255, (21, 21, 32), np.uint8),
    "picture_in_dict": gym.spaces.Dict(
        picture=gym.spaces.Box(0, 255, (20, 20), np.uint8),
        more=gym.spaces.Tuple([gym.spaces.MultiDiscrete([2, 3], start=[-1, 4]), gym.spaces.MultiBinary((3, 3))]),
        text=gym.spaces.Text(5),
    ),
    "sequence": gym.spaces.Sequence(gym.spaces.Discrete(2)),
}


class Dice(gym.Env):
    """Shows and pays a new random number at each step, out of the named generator."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,))
    action_space = gym.spaces.Discrete(2)
    bias = 0

    def __init__(self, generator="usual", pause=0):
        self.generator, self.pause = generator, pause

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        if seed is not None:
            self.other = random.Random(seed)
            kinds = {"twister": np.random.MT19937, "philox": np.random.Philox}
            if self.generator in kinds:
                self.np_random = np.random.Generator(kinds[self.generator](seed))
            if self.generator == "legacy":
                self.np_random = np.random.RandomState(seed)
        return self.roll(), {}

    def roll(self):
        draws = {"numpy": np.random.randn, "python": lambda: random.gauss(0, 1), "attribute": self.other.random}
        return np.float32([draws.get(self.generator, self.np_random.standard_normal)() + self.bias])

    def step(self, action):
        time.sleep(self.pause)
        seen = self.roll()
        return seen, seen * action, bool(seen[0] > 0.8), False, {"roll": seen[0]} if action else {}


COIN = gym.spaces.Discrete(2)


class Scripted(gym.Env):
    """Has the spaces, and shows and does the things, that a test gives it."""

    def __init__(self, space=COIN, actions=COIN, look=int, act=id, reward=0, over=False, info=(), draw=None):
        self.observation_space, self.action_space = space, actions
        self.look, self.act, self.outcome = look, act, (reward, over, False, dict(info))
        if draw:
            self.render, self.render_mode = draw, "rgb_array"

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def step(self, action):
        self.act(action)
        return self.look(), *self.outcome


class Halves(gym.Env):
    """Lights one half of a table of floats, and pays for naming that half. A time limit ends each step."""

    action_space = COIN

    def __init__(self, low=0, high=1, reuse=False):
        self.observation_space = gym.spaces.Box(float(low), float(high), (20, 20, 1))
        self.reuse, self.table = reuse, np.zeros((20, 20, 1), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.look(), {}

    def look(self):
        self.side = int(self.np_random.integers(2))
        self.table[:] = 0
        self.table[10 * self.side : 10 * self.side + 10] = 0.4
        return self.table if self.reuse else self.table.copy()

    def step(self, action):
        reward = float(action == self.side)
        return self.look(), reward, False, True, {}


for env in (Counting, Faulty, Sampled, Dice, Halves):
    gym.register(f"{env.__name__}-v0", env)


class Paid(gym.RewardWrapper):
    def __init__(self, env, factor):
        super().__init__(env)
        self.factor = factor

    def reward(self, reward):
        return reward * self.factor
