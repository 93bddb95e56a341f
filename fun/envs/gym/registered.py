"""Finds the env that an id names."""

import importlib
from dataclasses import replace
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec, load_env_creator

from fun.errors import UserError
from fun.settings.parts import check_module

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
        check_module(module)  # which also lets Python find it in the current folder
        importlib.import_module(module)
    importlib.import_module("ale_py")  # which registers the Atari ids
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
