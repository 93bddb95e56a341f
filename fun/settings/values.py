"""Settings that are given from Python."""

import re
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import numpy as np
from omegaconf import OmegaConf

from fun.errors import UserError
from fun.settings.parts import Part
from fun.settings.trees import INNER_SECTIONS, TARGET, Tree, nested

# Where a class or a function may stand. The run records its name.
CODE = re.compile(
    r"env\.function|agent\.perception|(agent|env|agent\.perception)\._target_"
    r"|(loggers|callbacks|env\.wrappers)(\[\d+\])?(\._target_)?"
)


def python_settings(values: Mapping[str, Any]) -> Tree:
    """A copy that later changes to `values` cannot reach."""
    return nested({key: storable(_spelled_out(key, value), key) for key, value in values.items()})


def _spelled_out(key: str, value: Any) -> Any:
    if key not in ("agent", "env") or not callable(value):
        return value
    is_a_part = key == "agent" or (isinstance(value, type) and issubclass(value, Part))
    return {TARGET if is_a_part else "function": value}


def storable(value: Any, key: str) -> Any:
    """A copy of the value. One that would not come back from a checkpoint as it went in is refused."""
    if OmegaConf.is_config(value):
        value = OmegaConf.to_container(value, resolve=True)
    elif isinstance(value, np.generic):
        value = value.item()
    elif isinstance(value, PurePath):
        value = str(value)
    kind = type(value)
    if kind in (type(None), bool, int, float, str) or (callable(value) and CODE.fullmatch(key)):
        return value
    if kind in (list, tuple):
        return kind(storable(item, f"{key}[{index}]") for index, item in enumerate(value))
    if kind is dict:
        if key in INNER_SECTIONS and not all(isinstance(name, str) for name in value):
            raise UserError(f"{key} holds keyword arguments, so its keys must be text.")
        return {storable(name, f"a key of {key}"): storable(item, f"{key}.{name}") for name, item in value.items()}
    hint = " Give fun.train a function that makes the env instead: env=make_env." * key.startswith("env")
    raise UserError(
        f"{key} is of type {kind.__name__}, and a run records only numbers, text, None, lists, tuples and dicts.{hint}"
    )
