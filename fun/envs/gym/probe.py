"""Tries out an env, for what its spaces do not tell."""

import time
from contextlib import suppress
from typing import NamedTuple

import gymnasium as gym
import numpy as np

from fun.envs.gym.actions import Actions
from fun.envs.gym.generators import Globals, keeping_globals
from fun.envs.spaces import MASK

STEPS = 9
PATIENCE = 0.05  # seconds, after which two steps are enough


class Findings(NamedTuple):
    mask_in_info: bool
    seconds_per_step: float


def probe(env: gym.Env, actions: Actions) -> Findings:
    """Uses the env up."""
    masked, seconds = False, list[float]()
    # Whatever fails here will fail again in real play, where it is reported.
    with keeping_globals(), Globals(0), suppress(Exception):
        actions.space.seed(0)
        seen, info = env.reset(seed=0)
        masked = MASK in info
        while len(seconds) < (STEPS if sum(seconds) < PATIENCE else 2):
            allowed = info.get(MASK, seen.get(MASK) if isinstance(seen, dict) else None)
            action = actions.decode(np.array([actions.any_of(allowed)]))[0]
            started = time.perf_counter()
            seen, _, over, cut, info = env.step(action)
            seconds.append(time.perf_counter() - started)
            masked |= MASK in info
            if over or cut:
                seen, info = env.reset()
    return Findings(masked, min(seconds, default=0))
