"""Sorts runs into groups that differ only in their seeds, and estimates each group's score."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np

from fun.analysis.report.histories import History
from fun.training.resume import ADJUSTABLE, PER_COMMAND

Item = TypeVar("Item")

BOOTSTRAP_SAMPLES = 2000
INCIDENTAL = {"seed", *PER_COMMAND, *ADJUSTABLE} - {"steps"}
NAMES = ("agent.name", "preset")


class Estimate(NamedTuple):
    iqm: np.ndarray
    low: np.ndarray
    high: np.ndarray


def interquartile_mean(scores: np.ndarray) -> np.ndarray:
    """Over the last axis, without its lowest and highest quarter, rounded down."""
    cut = scores.shape[-1] // 4
    return np.sort(scores)[..., cut : scores.shape[-1] - cut].mean(-1)


def estimate(scores: np.ndarray) -> Estimate:
    """From [points, runs], with a 95% percentile bootstrap over runs. NaN where a run has no score yet."""
    runs = scores.shape[1]
    scores = np.where(np.isnan(scores).any(1, keepdims=True), np.nan, scores)
    draws = np.random.default_rng(0).integers(runs, size=(BOOTSTRAP_SAMPLES, runs))
    bounds = np.array([np.quantile(interquartile_mean(point[draws]), [0.025, 0.975]) for point in scores])
    # One run says nothing about the spread between runs.
    return Estimate(interquartile_mean(scores), *(bounds.T * (1 if runs > 1 else np.nan)))


class Group(NamedTuple):
    label: str
    settings: str  # all that set it apart from another group of its protocol
    runs: list[History]

    @property
    def counted(self) -> list[History]:
        """The finished runs. While there is none, those that have ended a game."""
        return [run for run in self.runs if run.finished] or [r for r in self.runs if len(r.recent) > 1] or self.runs

    def end(self, axis: str) -> float:
        """Unfinished runs are compared where all of them have been."""
        return (max if self.counted[0].finished else min)(run.reached[axis] for run in self.counted)

    def curve(self, axis: str, points: np.ndarray) -> Estimate:
        return estimate(np.column_stack([run.score_at(axis, points) for run in self.counted]))

    def final(self) -> Estimate:
        return Estimate(*(part[0] for part in self.curve("steps", np.array([self.end("steps")]))))


def _split(items: Iterable[Item], key: Callable[[Item], object]) -> list[list[Item]]:
    parts = defaultdict(list)
    for item in items:
        parts[json.dumps(key(item), sort_keys=True, default=str)].append(item)
    return [parts[name] for name in sorted(parts)]


def _differing(runs: Sequence[History], keys: Iterable[str]) -> list[str]:
    return [key for key in keys if any(run.settings.get(key) != runs[0].settings.get(key) for run in runs)]


def _groups(runs: list[History], keys: list[str], words: list[str], listed: list[str]) -> list[Group]:
    """Splits on one setting after another, so that a label holds only those that it needs."""
    if not (differing := _differing(runs, keys)):
        settings = " ".join(f"{key}={runs[0].settings[key]}" for key in listed if key in runs[0].settings)
        return [Group(", ".join(words) or "all", settings, runs)]
    key, groups = differing[0], []
    for part in _split(runs, lambda run: run.settings.get(key)):
        groups += _groups(part, keys, [*words, f"{key}={part[0].settings.get(key)}"], listed)
    return groups


def compare(runs: list[History], group_by: list[str] | None) -> dict[str, list[Group]]:
    """The groups of each protocol, by its title. No choice of `group_by` joins two protocols."""
    protocols = {}
    for alike in _split(runs, lambda run: [run.env.label, run.env.protocol()]):
        env = alike[0].env
        namesakes = [run.env.protocol() for run in runs if run.env.label == env.label]
        marks = [
            f"{key}={value}" for key, value in env.protocol().items() if any(p.get(key) != value for p in namesakes)
        ]
        keys = group_by or list(dict.fromkeys(key for run in alike for key in run.settings if key not in INCIDENTAL))
        names, groups = [key for key in NAMES if key in keys], []
        for part in _split(alike, lambda run, names=names: [run.settings.get(key) or "" for key in names]):  # type: ignore[misc]
            words = [str(part[0].settings[key]) for key in names if part[0].settings.get(key)]
            groups += _groups(part, keys, words, _differing(alike, keys))
        protocols[", ".join([env.label, *marks])] = groups
    return protocols
