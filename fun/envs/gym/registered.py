"""Finds the env that an id names."""

import importlib
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from fun.errors import UserError

# The modules that register well-known ids, by how those begin.
MODULES = {
    "minigrid": ("MiniGrid-", "BabyAI-"),
    "popgym": ("popgym-",),
    "gymnasium_robotics": ("PointMaze_", "AntMaze_", "Fetch", "Hand", "Adroit", "FrankaKitchen"),
}


def make_registered(typed: str, kwargs: dict[str, Any], checked: bool) -> gym.Env:
    """`checked` keeps Gymnasium's checks of the calls, which cost a cheap env a good part of its time."""
    module, _, name = typed.rpartition(":")
    if module:
        _import(module)
    if name not in gym.registry:
        gym.register_envs(importlib.import_module("ale_py"))
    if name in gym.registry and not checked:
        return gym.make(replace(gym.registry[name], order_enforce=False, disable_env_checker=True), **kwargs)
    try:
        return gym.make(name, **kwargs)
    except gym.error.UnregisteredEnv as error:
        if module or name in gym.registry:
            raise
        known = [module for module, beginnings in MODULES.items() if name.startswith(beginnings)]
        advice = f"env.id={known[0] if known else 'MODULE'}:{name}"
        raise UserError(f"{error} If a module registers it, name that too: {advice}") from error


def _import(module: str) -> None:
    if module not in sys.modules and not find_spec(module.partition(".")[0]) and str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    importlib.import_module(module)


def portable_specs(typed: str) -> list[EnvSpec]:
    """What another process needs to know this id: it does not run the script or notebook that registered it."""
    module, _, name = typed.rpartition(":")
    if module not in ("", "__main__"):
        return []
    specs = [spec for spec in gym.registry.values() if name in (spec.id, spec.id.rpartition("-v")[0])]
    return [
        replace(spec, entry_point=load_env_creator(spec.entry_point))  # type: ignore[arg-type]
        if isinstance(spec.entry_point, str) and spec.entry_point.startswith("__main__:")
        else spec
        for spec in specs
    ]
