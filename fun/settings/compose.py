"""From Hydra's overrides to a typed, checked config."""

import math
import random
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, get_args

from hydra import compose, initialize_config_dir
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import MissingMandatoryValue, OmegaConfBaseException
from pydantic import ValidationError

from fun.errors import UserError, near_matches
from fun.settings.commands import COMMANDS

# A wheel has the configs inside the package; a checkout has them beside it.
CONFIGS = next(path for parent in Path(__file__).parents[1:3] if (path := parent / "configs").is_dir())
GROUPS = ("agent", "env", "algorithm", "experiment")
PATHS = ("run_dir", "run", "runs", "init_from", "out", "map")


def _draw(name: str, seed: int, low: float, high: float) -> float:
    return random.Random(f"{name} {seed}").uniform(low, high)


def register_resolvers() -> None:
    """Draws for a random search. They depend on the seed alone, so a resumed job draws the same."""
    OmegaConf.register_new_resolver("uniform", _draw, replace=True)
    OmegaConf.register_new_resolver(
        "log_uniform",
        lambda name, seed, low, high: math.exp(_draw(name, seed, math.log(low), math.log(high))),
        replace=True,
    )


def tidy(override: str) -> str:
    """An override as Hydra wants it: a group's choice in lower case, and a path as nothing but text."""
    key, equals, value = override.partition("=")
    if key in GROUPS:
        return f"{key}{equals}{value.lower()}"
    if key in PATHS and value != "null" and not re.match(r"""$|['"\[]|.*\$\{""", value):
        quoted = re.sub(r"(\\*)('|$)", lambda found: found[1] * 2 + ("\\'" if found[2] else ""), value)
        return f"{key}='{quoted}'"
    return override


def override_key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def load_config(command: str, overrides: Sequence[str] = (), values: Mapping[str, Any] | None = None) -> Any:
    """The config that `fun COMMAND OVERRIDES…` would run with. `values` are further settings, by dotted key."""
    with explaining_mistakes(command), initialize_config_dir(str(CONFIGS), version_base="1.3"):
        composed = compose(command, [tidy(override) for override in overrides])
        for key, value in (values or {}).items():
            OmegaConf.update(composed, key, value, force_add=True)  # the schema refuses an unknown key
        return check(command, composed)


def check(command: str, composed: DictConfig) -> Any:
    register_resolvers()
    with explaining_mistakes(command):
        settings = OmegaConf.to_container(composed, resolve=True, throw_on_missing=True)
    try:
        return resolve_name(COMMANDS[command].schema).model_validate(settings)
    except ValidationError as error:
        raise UserError(" ".join(_describe(problem, settings) for problem in error.errors())) from None


def _describe(problem: Any, settings: Any) -> str:
    path = []
    for name in problem["loc"]:
        # pydantic also lists which member of a union it tried.
        if isinstance(settings, dict) and (name in settings or name == problem["loc"][-1]):
            path.append(name)
            settings = settings.get(name)
    key = ".".join(path)
    if problem["type"] == "extra_forbidden":
        return f"Unknown setting {key}."
    reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    if not reason.endswith((".", "?")):
        reason += "."
    if isinstance(problem["input"], dict):
        return f"{key}: {reason}" if key else reason
    return f"{key}={problem['input']}: {reason}"


def _known_keys(command: str) -> set[str]:
    """Every setting of a command, whichever agent or env it belongs to."""
    keys = set()
    for name, field in resolve_name(COMMANDS[command].schema).model_fields.items():
        kinds = [kind for kind in get_args(field.annotation) if hasattr(kind, "model_fields")]
        keys |= {name, *(f"{name}.{key}" for kind in kinds for key in kind.model_fields)}
    return keys


@contextmanager
def explaining_mistakes(command: str) -> Iterator[None]:
    try:
        yield
    except MissingMandatoryValue as error:
        raise UserError(f"{error.full_key} needs a value: add {error.full_key}=…") from None
    except MissingConfigException as error:
        group, _, choice = (error.missing_cfg_file or "").rpartition("/")
        choices = f" Choose from: {', '.join(error.options)}." if error.options else ""
        raise UserError(f"Unknown {group or 'config'} {choice}.{choices}") from None
    except OverrideParseException as error:
        raise UserError(
            f"Cannot read {error.override}. Settings are key=value, and special characters need quotes: key=\"'a b'\"."
        ) from None
    except (HydraException, OmegaConfBaseException) as error:
        if unknown := re.match(r"Could not override '(.*?)'", str(error)):
            key, known = unknown[1], _known_keys(command)
            if key.startswith("env.kwargs."):
                hint = f" Add a keyword argument as +{key}=…"
            elif key in known:
                hint = f" It belongs to another {key.partition('.')[0]}."
            else:
                hint = near_matches(key, [name for name in known if name.endswith(f".{key}")] or known)
            raise UserError(f"Unknown setting {key}.{hint} `fun {command} --help` lists the settings.") from None
        if ambiguous := re.match(r"Ambiguous value for argument '(.*)'", str(error)):
            raise UserError(f"{ambiguous[1]} has a comma. Add -m to sweep over the values.") from None
        raise UserError(str(error).strip().splitlines()[0]) from None
