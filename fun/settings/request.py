"""What a user asks of a command, kept apart from the defaults: on a stored run, only the first is laid."""

import math
import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from omegaconf import DictConfig, OmegaConf

from fun.errors import UserError
from fun.settings.files import File, Listing, Search
from fun.settings.mistakes import explaining_mistakes, refuse_sweep
from fun.settings.overrides import GROUPS, parse
from fun.settings.trees import TARGET, Tree, by_key, nested, overlaid
from fun.settings.values import python_settings


class Composed(NamedTuple):
    defaults: Tree  # from fun's own files
    given: Tree  # from the user's files, overrides and Python arguments, each above the one before
    chosen: set[str]  # the groups that the user chose
    files: list[File]

    @property
    def settings(self) -> Tree:
        return overlaid(self.defaults, self.given)

    @property
    def has_one_of_our_experiments(self) -> bool:
        return any(file.is_ours and file.name.startswith("experiment/") for file in self.files)


@dataclass(frozen=True)
class Request:
    overrides: Sequence[str] = ()  # as typed
    values: Mapping[str, Any] = field(default_factory=dict)  # from Python, by name or dotted key
    command: str = "train"
    search: Search = field(default_factory=Search)

    @property
    def run_dir(self) -> str | None:
        folder = self.composed.settings.get("run_dir")
        return None if folder in (None, "") else str(folder)

    @cached_property
    def composed(self) -> Composed:
        return self._compose([])

    def composed_with(self, choices: Mapping[str, str]) -> Composed:
        """`choices` replace the default choice in groups for which the user made none."""
        chosen = self.composed.chosen
        extra = [f"{group}={choice}" for group, choice in choices.items() if group not in chosen]
        return self._compose(extra)._replace(chosen=chosen) if extra else self.composed

    def _compose(self, choices: list[str]) -> Composed:
        with explaining_mistakes(self.command), _resolvers():
            overrides, values = self._given
            return _merged(self.search.listing(self.command, [*choices, *overrides]), values)

    @cached_property
    def _given(self) -> tuple[list[str], Tree]:
        """The overrides and the Python values. A group's choice is among the first, however it was given."""
        overrides, values = list(self.overrides), python_settings(self.values)
        for group in GROUPS if self.command == "train" else ():
            if isinstance(choice := values.get(group), dict):
                # A name is a label only for the user's own class.
                if "name" in choice and (TARGET not in choice or choice["name"] in self.search.choices(group)):
                    overrides.append(f"{group}={choice.pop('name')}")
            elif values.pop(group, None) is not None:
                overrides.append(f"{group}={list(choice) if isinstance(choice, tuple) else choice}")
            for at, override in enumerate(overrides):
                key, _, name = override.partition("=")
                if key == f"{group}.name" and name.lower() in self.search.choices(group):
                    overrides[at] = f"{group}={name}"
        overrides = [self.search.spelled(override) for override in overrides if override != "experiment=null"]
        for override in overrides:
            refuse_sweep(parse(override))
        return overrides, values


def _merged(listing: Listing, values: Tree) -> Composed:
    defaults, given = OmegaConf.create(), OmegaConf.create()
    for file in listing.files:
        (defaults if file.is_ours else given).merge_with(file.settings)
    for override in listing.overrides:
        if override.is_delete():
            _delete(override.key_or_group, defaults, given)
        else:
            OmegaConf.update(given, override.key_or_group, override.value(), force_add=True)
    # Interpolations may refer to Python's values, but these stay out of the result: OmegaConf would change tuples.
    numbers_and_words = {
        key: value
        for key, value in by_key(values).items()
        if isinstance(value, int | float) or (isinstance(value, str) and "${" not in value)
    }
    whole = OmegaConf.merge(defaults, given, nested(numbers_and_words))
    return Composed(
        _resolved(defaults, whole), overlaid(_resolved(given, whole), values), listing.chosen, listing.files
    )


def _resolved(layer: DictConfig, whole: Any) -> Tree:
    """The layer's values, with their interpolations looked up in the whole config."""

    def resolve(value: Any, node: Any, name: Any) -> Any:
        if not (OmegaConf.is_config(node) and "${" in str(value)) or name not in list(node):
            return value
        found = node[name]
        if isinstance(value, dict):
            return {key: resolve(item, found, key) for key, item in value.items()}
        return OmegaConf.to_container(found, resolve=True) if OmegaConf.is_config(found) else found

    content: Any = OmegaConf.to_container(layer)
    return {name: resolve(value, whole, name) for name, value in content.items()}


def _delete(key: str, *layers: DictConfig) -> None:
    parent, _, name = key.rpartition(".")
    holders = [OmegaConf.select(layer, parent) for layer in layers]
    if not (holders := [holder for holder in holders if isinstance(holder, DictConfig) and name in list(holder)]):
        raise UserError(f"There is no setting {key} to delete.")
    for holder in holders:
        del holder[name]


def _draw(name: str, seed: int, low: float, high: float) -> float:
    """For a random search. It depends on the seed alone, so a resumed job draws the same."""
    return random.Random(f"{name} {seed}").uniform(low, high)


RESOLVERS: dict[str, Any] = {
    "fun.uniform": _draw,
    "fun.log_uniform": lambda name, seed, low, high: math.exp(_draw(name, seed, math.log(low), math.log(high))),
    # A limit that is no count is left for the schema to refuse.
    "fun.at_most": lambda value, limit: min(value, limit) if type(limit) in (int, float) and limit >= 1 else value,
}


@contextmanager
def _resolvers() -> Iterator[None]:
    missing = [name for name in RESOLVERS if not OmegaConf.has_resolver(name)]
    for name in missing:
        OmegaConf.register_new_resolver(name, RESOLVERS[name])
    try:
        yield
    finally:
        for name in missing:
            OmegaConf.clear_resolver(name)
