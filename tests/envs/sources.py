"""Gymnasium sources with the default settings, for envs that a test writes on the spot."""

from functools import cache, partial

import numpy as np

from tests.support import config_of
from tests.toy_envs import COIN, Scripted


@cache
def _default():
    return config_of("env=gym", "env.id=CartPole-v1").env


def source(**settings):
    return _default().changed({"id": None, **settings})


def scripted(space=COIN, channels="auto", **script):
    return source(function=partial(Scripted, space, **script), channels=channels)


def play(envs, space, steps, count):
    space.seed(0)
    return [envs.step(np.array([space.sample() for _ in range(count)])) for _ in range(steps)]


def random_play(env, steps, count, threads=1):
    envs = env.make(count, threads)
    try:
        envs.reset(np.arange(count))
        return play(envs, env.spaces().action, steps, count)
    finally:
        envs.close()
