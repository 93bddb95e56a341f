"""Sorts runs by protocol, and into groups that differ only in their seeds."""

import json
import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from typing import Any, NamedTuple

from fun.analysis.report.histories import History
from fun.analysis.report.recorded import Stored, word
from fun.errors import UserError, near_matches
from fun.settings.incidental import INCIDENTAL
from fun.settings.parts import TARGET

IGNORED = INCIDENTAL - {"steps"}  # a longer run is another experiment
NAMES = ("agent.name", "preset")  # every label starts with their values


class Group(NamedTuple):
    label: str
    settings: str  # all that set it apart from another group of its protocol
    runs: list[History]
    seeds: list[History]  # the runs without copies and reruns
    counted: list[History]  # the finished ones of those; while there is none, those that have a score

    @property
    def waiting(self) -> list[History]:
        return [run for run in self.seeds if self.counted[0].finished and not run.finished]


Protocols = dict[str, list[Group]]


def split[Item](items: Iterable[Item], key: Callable[[Item], Any]) -> list[list[Item]]:
    """Those with an equal key together: first with none, then numbers by size, then the rest as text."""
    parts = defaultdict(list)
    for item in items:
        value = key(item)
        size = value if isinstance(value, int | float) else -math.inf if value is None else math.inf
        parts[size, json.dumps(value, sort_keys=True)].append(item)
    return [parts[place] for place in sorted(parts)]


def differing(settings: Sequence[Stored], keys: Iterable[str] | None = None) -> list[str]:
    keys = dict.fromkeys(key for each in settings for key in each) if keys is None else keys
    return [key for key in keys if any(each.get(key) != settings[0].get(key) for each in settings)]


def essential(run: History) -> Stored:
    """The settings that say what the run computes, with the seed."""
    return {
        key: value
        for key, value in run.settings.items()
        if value is not None and not any(f"{key}.".startswith(f"{name}.") for name in IGNORED)
    }


def compare(runs: list[History], group_by: list[str] | None, metric: str) -> tuple[Protocols, list[str]]:
    """The groups of each protocol by its title, and all labels. No choice of `group_by` joins two protocols."""
    keys = _chosen(runs, group_by) if group_by else _telling(runs)
    labelled: list[tuple[str, list[History]]] = []
    for part in _split_on(runs, [key for key in NAMES if key in keys]):
        names = [str(part[0].settings[key]) for key in NAMES if key in keys and part[0].settings.get(key)]
        labelled += _labelled(part, keys, names)

    protocols: Protocols = {}
    for alike in _by_protocol(runs):
        env, groups = alike[0].env, []
        listed = differing([run.settings for run in alike], keys)
        for label, part in labelled:
            if members := [run for run in part if run.env.label == env.label and run.env.protocol == env.protocol]:
                told = members[0].settings
                settings = " ".join(word(key, told[key], short=False) for key in listed if key in told)
                groups.append(_group(label, settings, members, metric))
        namesakes = [run.env for run in runs if run.env.label == env.label]
        title = ", ".join([env.label, *env.marks(differing([other.protocol for other in namesakes]))])
        protocols[title if title not in protocols else f"{title} ({len(protocols) + 1})"] = groups
    return protocols, [label for label, _ in labelled]


def _by_protocol(runs: list[History]) -> list[list[History]]:
    return [
        alike
        for namesakes in split(runs, lambda run: run.env.label)
        for alike in _split_on(
            namesakes, differing([run.env.protocol for run in namesakes]), attrgetter("env.protocol")
        )
    ]


def _split_on(
    runs: list[History], keys: Sequence[str], of: Callable[[History], Stored] = lambda run: run.settings
) -> list[list[History]]:
    if not keys:
        return [runs]
    return [part for alike in split(runs, lambda run: of(run).get(keys[0])) for part in _split_on(alike, keys[1:], of)]


def _telling(runs: list[History]) -> list[str]:
    """A choice such as the algorithm comes first, so that what it implies need not be in a label."""
    keys = dict.fromkeys(key for run in runs for key in essential(run) if key != "seed")
    return sorted(keys, key=lambda key: (not key.endswith((".name", TARGET)), key.startswith("env.")))


def _chosen(runs: list[History], group_by: list[str]) -> list[str]:
    known = dict.fromkeys(key for run in runs for key in run.settings)
    keys = []
    for typed in group_by:
        meant = ["preset" if typed == "experiment" else typed, f"{typed}.{TARGET}", f"{typed}.name"]
        if not (found := [key for key in meant if key in known]):
            raise UserError(f"No run has a setting {typed} to group by.{near_matches(typed, known)}")
        keys += found
    return keys


def _labelled(runs: list[History], keys: list[str], words: list[str]) -> list[tuple[str, list[History]]]:
    """Splits on one setting after another, so that a label holds only those that it needs.

    Only a difference within a protocol splits, as each env has defaults of its own. But it splits the runs of all
    protocols, so that a label means the same in every panel.
    """
    varied = {key for alike in _by_protocol(runs) for key in differing([run.settings for run in alike], keys)}
    if not varied:
        return [(", ".join(words) or "all", runs)]
    key = next(key for key in keys if key in varied)
    parts = _split_on(runs, [key])
    values = [part[0].settings.get(key) for part in parts]
    short = len({word(key, value) for value in values}) == len(values)
    labelled = []
    for part, value in zip(parts, values, strict=True):
        labelled += _labelled(part, keys, [*words, word(key, value, short)] if key in part[0].settings else words)
    return labelled


def _group(label: str, settings: str, runs: list[History], metric: str) -> Group:
    seeds = [max(copies, key=lambda run: (run.finished, run.reached("steps"))) for copies in split(runs, essential)]
    scored = [run for run in seeds if not math.isnan(run.last(metric))]
    return Group(label, settings, runs, seeds, [run for run in scored if run.finished] or scored or seeds)
