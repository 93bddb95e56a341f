"""Tries out an env, for what its spaces do not tell."""

import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from optree import tree_leaves

from fun.envs.gym.actions import Actions
from fun.envs.gym.generators import Globals, keeping_globals
from fun.envs.gym.observations import Observations, Table
from fun.envs.spaces import MASK

TRIAL_STEPS = 9


class Trial(NamedTuple):
    seconds_per_step: float
    trace: list[Any]  # equal for two envs that behaved alike


def _random_play(env: gym.Env, actions: Actions) -> Iterator[tuple[Any, dict[str, Any], Any, float]]:
    """The observation, info, reward and duration of the reset, and then of each step."""
    actions.space.seed(0)
    env.action_space.seed(0)
    seen, info = env.reset(seed=0)
    yield seen, info, 0, 0
    while True:
        allowed = info.get(MASK, seen.get(MASK) if isinstance(seen, dict) else None)
        action = actions.decode(np.array([actions.any_of(allowed)]))[0]
        started = time.perf_counter()
        seen, reward, over, cut, info = env.step(action)
        yield seen, info, reward, time.perf_counter() - started
        if over or cut:
            seen, info = env.reset()


def has_mask_in_info(env: gym.Env, actions: Actions) -> bool:
    """At the reset, or else at the first step. Uses the env up."""
    # Whatever fails here will fail again in real play, where it is reported.
    with keeping_globals(), Globals(0), suppress(Exception):
        return any(MASK in info for _, info, _, _ in islice(_random_play(env, actions), 2))
    return False


def try_out(env: gym.Env, observations: Observations, actions: Actions) -> Trial:
    """Uses the env up. An env that fails counts as fast."""
    table, trace, seconds = Table(observations, 1), [], []
    with keeping_globals(), Globals(0), suppress(Exception):
        for seen, info, reward, duration in islice(_random_play(env, actions), 1 + TRIAL_STEPS):
            table.write(0, seen, info)
            trace.append([part.tobytes() for part in (np.asarray(reward), *tree_leaves(table.read([0])))])
            seconds.append(duration)
        return Trial(float(np.median(seconds[1:])), trace)
    return Trial(0, [])
