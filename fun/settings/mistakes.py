"""Turns the errors of Hydra, OmegaConf and pydantic into one line that says what to type."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pkgutil import resolve_name
from typing import Any

import yaml
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import ValidationError

from fun.errors import UserError, near_matches
from fun.settings.commands import COMMANDS
from fun.settings.files import Search
from fun.settings.imports import imported, path_of
from fun.settings.parts import schema_of
from fun.settings.trees import TARGET, by_key, section


def refuse_sweep(override: Override) -> None:
    if override.is_sweep_override():
        key, _, value = str(override.input_line).partition("=")
        if not re.fullmatch(r"[^(\[{]+", value):
            raise UserError(f"{override.input_line} has several values. Add -m to sweep over them.")
        one = value.replace(",", "") if re.fullmatch(r"\d{1,3}(,\d{3})+", value) else f"[{value}]"
        raise UserError(f"{key}={value} has a comma. Add -m to sweep over the values, or type {key}={one} for one.")


@contextmanager
def explaining_mistakes(command: str) -> Iterator[None]:
    try:
        yield
    except MissingConfigException as error:
        group, _, choice = (error.missing_cfg_file or "").rpartition("/")
        hint = f" Choose from: {', '.join(error.options)}." if error.options else ""
        if group in ("agent", "env") and "." in choice:
            hint += f" Name a class of your own as {group}.{TARGET}={choice}."
        elif group.startswith("hydra/"):
            hint += " Others are extras: see docs/sweeps.md."
        raise UserError(f"Unknown {group or 'config'} {choice}.{hint}") from None
    except OverrideParseException as error:
        raise UserError(
            f"Cannot read {error.override}. Settings are key=value, and special characters need quotes: key=\"'a b'\"."
        ) from None
    except yaml.YAMLError as error:
        raise UserError(f"Cannot read a config file: {' '.join(str(error).split())}") from None
    except (HydraException, OmegaConfBaseException) as error:
        if unknown := re.match(r"Could not override '(.*?)'", str(error)):
            raise UserError(_unknown(unknown[1], command, {})) from None
        raise UserError((str(error).strip() or str(error.__cause__)).splitlines()[0]) from None


def described(error: ValidationError, command: str, settings: Mapping[str, Any]) -> str:
    return " ".join(dict.fromkeys(_describe(problem, command, settings) for problem in error.errors()))


def _describe(problem: Any, command: str, settings: Mapping[str, Any]) -> str:
    path = []
    inner: Any = settings
    for name in problem["loc"]:
        # pydantic also lists which member of a union it tried.
        if isinstance(inner, dict) and (name in inner or name == problem["loc"][-1]):
            path.append(str(name))
            inner = inner.get(name)
    key, value = ".".join(path), problem["input"]
    if problem["type"] == "extra_forbidden":
        return _unknown(key, command, settings)
    if problem["type"] == "missing":
        return f"{key} needs a value: add {key}=…"
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not reason.endswith((".", "?", "…")):
        reason += "."
    if isinstance(value, dict):
        return f"{key}: {reason}" if key else reason
    return f"{key}={path_of(value) if isinstance(value, type) else value}: {reason}"


def _unknown(key: str, command: str, settings: Mapping[str, Any]) -> str:
    group, _, name = key.partition(".")
    known, own = _known_keys(command), _own_class(section(settings, group))
    if key == "experiment" and command == "train":
        return "Unknown setting experiment. The first line of an experiment's file must be: # @package _global_"
    if key in ("agent", "env") and "run" in known:
        return f"The run's {key} is stored with it. Only settings of its env can change, as in env.sticky_actions=0.25."
    if own:
        place = "its fields" if schema_of(own) is own else f"its nested `class Config({own.__base__.__name__}.Config)`"
        near = near_matches(key, [f"{group}.{field}" for field in schema_of(own).model_fields])
        return f"Unknown setting {key}.{near} To declare it in {own.__name__}, add `{name}: TYPE = DEFAULT` to {place}."
    if name and known.get(key):
        hint = f" It belongs to another {group}: add {' or '.join(known[key])}."
    else:
        hint = near_matches(key, [other for other in known if other.endswith(f".{key}")] or known.keys() - {key})
    return f"Unknown setting {key}.{hint} `fun {command} --help` lists the settings."


def _own_class(part: Mapping[str, Any]) -> Any:
    with suppress(ValueError):
        cls = imported(named) if isinstance(named := part.get(TARGET), str) else named
        if isinstance(cls, type) and not cls.__module__.startswith("fun.") and schema_of(cls):
            return cls
    return None


@cache
def _known_keys(command: str) -> dict[str, list[str]]:
    """Every setting of a command, with the choices of agent or env that have it."""
    search = Search()
    known: dict[str, list[str]] = {key: [] for key in resolve_name(COMMANDS[command].schema).model_fields}
    groups = ("agent", "env") if command == "train" else ()
    for choice in [[], *([f"{group}={name}"] for group in groups for name in search.choices(group))]:
        trees: list[Any] = [OmegaConf.to_container(file.settings) for file in search.listing(command, choice).files]
        for key in {
            key for tree in trees for key in [*by_key(tree), *(f"env.{name}" for name in section(tree, "env"))]
        }:
            known.setdefault(key, []).extend(word for word in choice if key.startswith(f"{word.partition('=')[0]}."))
    return known
