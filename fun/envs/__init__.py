"""Atari, any Gymnasium env and the built-in tasks, behind one interface. Knows no agent."""

import fun.envs.registry  # noqa: F401 (importing registers the built-in tasks with Gymnasium)
from fun.envs.interface import Envs, Step
from fun.envs.source import EnvSource
from fun.envs.spaces import Spaces

__all__ = ["EnvSource", "Envs", "Spaces", "Step"]

SOURCES = {
    "atari": "fun.envs.atari.Atari",
    "gym": "fun.envs.gym.Gym",
    "envpool": "fun.envs.pool.EnvPool",
    "compass": "fun.envs.tasks.sources.CompassSource",
    "t_maze": "fun.envs.tasks.sources.CorridorSource",
    "non_match": "fun.envs.tasks.sources.CorridorSource",
    "water_maze": "fun.envs.tasks.sources.WaterMazeSource",
}
