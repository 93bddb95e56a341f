"""Makes the envs that a config asks for."""

import numpy as np

from fun.config import AtariConfig, EnvConfig, GymConfig
from fun.envs.atari import AtariEnvs, atari_spaces
from fun.envs.gym import GymEnvs, gym_spaces
from fun.envs.interface import Envs, Spaces
from fun.envs.tasks import TASKS


def make_envs(config: EnvConfig, count: int, threads: int = 1) -> Envs:
    if isinstance(config, AtariConfig):
        return AtariEnvs(config, count, threads)
    if isinstance(config, GymConfig):
        return GymEnvs(config, count)
    return TASKS[config.name](count, **config.parameters())


def env_spaces(config: EnvConfig) -> Spaces:
    if isinstance(config, AtariConfig):
        return atari_spaces(config)
    if isinstance(config, GymConfig):
        return gym_spaces(config)
    return TASKS[config.name](1, **config.parameters()).spaces


def env_seeds(key: list[int], envs: range) -> np.ndarray:
    """A 31-bit seed per env. With `seed + i`, runs with neighbouring seeds would share nearly all games."""
    return np.array([np.random.SeedSequence(key, spawn_key=[env]).generate_state(1)[0] >> 1 for env in envs], np.int32)
