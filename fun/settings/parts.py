"""The parts that settings name by import path: agents, perceptions, envs, wrappers, loggers and callbacks."""

import inspect
from collections.abc import Mapping
from copy import deepcopy
from typing import Annotated, Any, NamedTuple, Self

from pydantic import ConfigDict, Field, PlainSerializer, PlainValidator

from fun.settings.imports import check_module, imported, path_of
from fun.settings.schema import Settings
from fun.settings.signatures import signature_of
from fun.settings.trees import TARGET, overlaid

__all__ = ["TARGET", "Part", "Plugin", "Target", "check_module", "find", "part_of", "plugin_of"]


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
        """A checked copy, with the given settings and those that they imply. `kwargs` change one by one."""
        own = {TARGET if name == "target" else name: value for name, value in self}
        changes = {**self.implied(given), **given, TARGET: self.target}
        return self.model_validate(overlaid(own, changes, "env."))


class Plugin(Part):
    """The settings of a plain class, which takes them as keyword arguments."""

    model_config = ConfigDict(extra="allow")

    def build(self, *arguments: Any) -> Any:
        return self.target.cls(*arguments, **deepcopy(self.model_extra or {}))


def find(named: Any, base: type) -> Target:
    """The subclass of `base` that an import path names. A class stands for itself."""
    if isinstance(named, type):
        path, found = path_of(named), named
    elif isinstance(named, str):
        path, found = named.replace(":", "."), imported(named)
    else:
        raise ValueError(f"it needs a {TARGET}: a class, or an import path such as mine.MyClass")
    if not (isinstance(found, type) and issubclass(found, base)):
        raise ValueError(f"{path} is not a subclass of {base.__name__}")
    if inspect.isabstract(found):
        raise ValueError(f"{path} must define {', '.join(sorted(vars(found)['__abstractmethods__']))}")
    return Target(path, found)


def schema_of(cls: type) -> Any:
    return cls if issubclass(cls, Part) else getattr(cls, "Config", None)


def target_in(settings: Any, base: type, by_name: Mapping[str, str]) -> Target:
    """The class that a part's settings name. With no `_target_`, their `name` picks one of ours from `by_name`."""
    if not isinstance(settings, dict) or not (named := settings.get(TARGET) or by_name.get(str(settings.get("name")))):
        raise ValueError(f"it needs a {TARGET}, or a name out of {', '.join(by_name)}")
    target = find(named, base)
    needed, schema = schema_of(base), schema_of(target.cls)
    if not (isinstance(schema, type) and issubclass(schema, needed)):
        raise ValueError(f"{target.path}.Config must be a subclass of the Config of the class that it extends")
    if target.cls.__module__.startswith("fun."):  # ours have one path each, however they were named
        return next((Target(path, target.cls) for path in by_name.values() if imported(path) is target.cls), target)
    return target


def _dump(part: Part) -> dict[str, Any]:
    return part.model_dump()


def part_of(base: type, by_name: Mapping[str, str]) -> tuple[Any, ...]:
    """Annotates a field that holds a `Part`."""

    def validate(given: Any) -> Part:
        if isinstance(given, Part):
            return given
        target = target_in(given, base, by_name)
        return schema_of(target.cls).model_validate(given | {TARGET: target})

    return PlainValidator(validate), PlainSerializer(_dump)


def plugin_of(base: type, *arguments: str, by_name: Mapping[str, str] = {}) -> tuple[Any, ...]:
    """Annotates a field that holds a `Plugin`, whose constructor is first given `arguments`.

    It is typed as an import path, a short name from `by_name`, a class, or a dict of `_target_` and settings.
    """
    # Where the base class does not take them, only these names tell a class that was written for the job from, say,
    # any of torch's layers.
    marks = [name for name in arguments if name not in signature_of(base).parameters]

    def validate(given: Any) -> Plugin:
        if isinstance(given, Plugin):
            return given
        settings = dict(given) if isinstance(given, dict) else {TARGET: given}
        short = str(named := settings.pop(TARGET, None)).lower()
        target = Target(short, find(by_name[short], base).cls) if short in by_name else find(named, base)
        signature = signature_of(target.cls)
        if list(signature.parameters)[: len(marks)] != marks:
            raise ValueError(f"the constructor of {target.path} must begin with the parameters {', '.join(marks)}")
        try:
            signature.bind(*arguments, **settings)
        except TypeError as error:
            raise ValueError(
                f"{target.path}({', '.join([*arguments, *map(str, settings)])}) fails: {error}. "
                "Its settings are the keyword parameters of its constructor"
            ) from error
        return Plugin.model_validate(settings | {TARGET: target})

    return PlainValidator(validate), PlainSerializer(_dump)
