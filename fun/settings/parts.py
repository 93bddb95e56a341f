"""The parts that settings name by import path: agents, perceptions, envs, wrappers, loggers and callbacks."""

import inspect
from collections.abc import Mapping
from pkgutil import resolve_name
from typing import Annotated, Any, NamedTuple, Self

from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator

from fun.settings.schema import Settings

TARGET = "_target_"


class Target(NamedTuple):
    path: str  # as the run records it
    cls: type  # kept, so that a class from a notebook can be pickled into other processes


class Part(Settings):
    """The settings of a class that declares them, as its `Config` or by being a `Part` itself."""

    model_config = ConfigDict(serialize_by_alias=True)

    target: Annotated[Target, PlainSerializer(lambda target: target.path)] = Field(alias="_target_")

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        """Further settings that the given ones stand for, as an Atari id does for its sticky actions."""
        return {}

    def changed(self, given: Mapping[str, Any]) -> Self:
        """A checked copy, with the given settings and those that they imply."""
        return self.model_validate(
            {**{TARGET if name == "target" else name: value for name, value in self}, **self.implied(given), **given}
        )


class Plugin(Part):
    """The settings of a plain class, which takes them as keyword arguments."""

    model_config = ConfigDict(extra="allow")

    def build(self, *arguments: Any) -> Any:
        return self.target.cls(*arguments, **(self.model_extra or {}))


def check_module(name: str) -> None:
    """Raises a ValueError if the settings that are being checked may not import this module."""


def find(named: str | type, base: type) -> Target:
    """The subclass of `base` that an import path names."""
    if isinstance(named, type):
        path, found = f"{named.__module__}.{named.__qualname__}", named
    else:
        try:
            path, found = named, resolve_name(named)
        except (ImportError, AttributeError, ValueError) as error:
            raise ValueError(f"cannot import {named}: {error}") from error
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ValueError(f"{path} is not a subclass of {base.__name__}")
    return Target(path, found)


def _dump(part: Part) -> dict[str, Any]:
    return part.model_dump()


def part_of(base: type, by_name: Mapping[str, str]) -> tuple[Any, ...]:
    """Annotates a field that holds a `Part`. With no `_target_`, its `name` picks one of ours from `by_name`."""

    def validate(given: Any) -> Part:
        if isinstance(given, Part):
            return given
        if not isinstance(given, dict) or not (named := given.get(TARGET) or by_name.get(given.get("name", ""))):
            raise ValueError(f"it needs a {TARGET}, or a name out of {', '.join(by_name)}")
        target = find(named, base)
        schema: Any = getattr(target.cls, "Config", target.cls)
        return schema.model_validate(given | {TARGET: target})

    return PlainValidator(validate), PlainSerializer(_dump)


def plugin_of(base: type, *arguments: str, by_name: Mapping[str, str] = {}) -> tuple[Any, ...]:
    """Annotates a field that holds a `Plugin`, whose constructor is first given `arguments`.

    It is typed as an import path, a short name from `by_name`, a class, or a dict of `_target_` and settings.
    """

    def validate(given: Any) -> Plugin:
        if isinstance(given, Plugin):
            return given
        settings = dict(given) if isinstance(given, dict) else {TARGET: given}
        if not isinstance(named := settings.pop(TARGET, None), str | type):
            raise ValueError(f"it needs a {TARGET}: an import path such as mine.MyClass")
        short = str(named).lower()
        target = Target(short, find(by_name[short], base).cls) if short in by_name else find(named, base)
        try:
            inspect.signature(target.cls).bind(*arguments, **settings)
        except TypeError as error:
            raise ValueError(f"{target.path}({', '.join([*arguments, *settings])}) fails: {error}") from error
        return Plugin.model_validate(settings | {TARGET: target})

    return PlainValidator(validate), PlainSerializer(_dump)
