"""From a request to a typed, checked config."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError

from fun.errors import UserError
from fun.settings.commands import COMMANDS
from fun.settings.imports import imported, path_of
from fun.settings.mistakes import described
from fun.settings.request import Request
from fun.settings.trees import MISSING, TARGET, Tree, by_key, section


def load_config(command: str, overrides: Sequence[str] = (), values: Mapping[str, Any] | None = None) -> Any:
    """The config of `fun COMMAND OVERRIDES…`, if no stored run has a say. `values` are further settings."""
    return config_for(Request(overrides, values or {}, command))


def config_for(request: Request) -> Any:
    return resolve_name(COMMANDS[request.command].reader)(request)


def plain_config(request: Request) -> Any:
    settings = request.composed.settings
    if "run" in settings:
        # Typing the path of a run's class again only says that it may be imported.
        import_given(settings)
        if all(key.endswith(TARGET) for key in by_key({"agent": settings.get("agent", {})})):
            settings.pop("agent", None)
        if TARGET in section(settings, "env"):
            settings["env"] = {name: value for name, value in settings["env"].items() if name != TARGET}
        if settings.get("env") == {} and "env" not in request.composed.defaults:
            del settings["env"]
    return check(request.command, settings)


def import_given(given: Tree) -> None:
    """Imports the code that the user names, so that a stored run may use it wherever it lies."""
    for key, value in by_key(given).items():
        if key == "env.id" and ":" in str(value):
            value = value.partition(":")[0]
            with suppress(ValueError):  # the schema says why
                imported(f"{value}.__name__")
        elif key.endswith(TARGET) or key in ("agent.perception", "env.wrappers", "loggers", "callbacks"):
            for entry in value if isinstance(value, list | tuple) else [value]:
                named = entry.get(TARGET) if isinstance(entry, dict) else entry
                with suppress(ValueError):
                    if isinstance(named, type):
                        path_of(named)
                    elif "." in str(named).replace(":", "."):
                        imported(str(named))


def check(command: str, settings: Tree) -> Any:
    for key, value in by_key(settings).items():
        if value == MISSING:
            raise UserError(f"{key} needs a value: add {key}=…")
    try:
        return resolve_name(COMMANDS[command].schema).model_validate(settings)
    except ValidationError as error:
        raise UserError(described(error, command, settings)) from None
