"""Finds run folders and reads how each run went, also while they are being written."""

import glob
import math
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fun.analysis.report.recorded import Env, Stored, comparable, plain, read_env
from fun.analysis.report.scalars import read_scalars
from fun.errors import UserError, near_matches
from fun.runs.episodes import EPISODES, INFO, read_episodes
from fun.runs.score import counted, mean_of
from fun.runs.stored import CHECKPOINTS, CONFIG, SUMMARY, read_run

RETURN, LENGTH = "return", "length"
RETURNS = (RETURN, "eval/return_mean")


class Series(NamedTuple):
    steps: np.ndarray  # at which the metric changed
    after: Callable[[int], float]  # its value after so many of those; only the few that are drawn get computed
    is_rate: bool = False  # a mean of numbers that are each 0 or 1


class History(NamedTuple):
    name: str
    folder: Path
    settings: Stored
    env: Env
    finished: bool
    stopped_by: str | None
    episodes: int
    steps: np.ndarray  # at the start, at each episode's end, and as far as the run got
    seconds: np.ndarray  # likewise
    series: dict[str, Series]  # by metric

    def per_step(self, axis: str) -> int:
        if axis == "frames" and self.env.frames_per_step is None:
            raise UserError(f"{self.folder} does not say how many frames a step of {self.env.label} has. Use x=steps.")
        return (axis == "frames" and self.env.frames_per_step) or 1

    def reached(self, axis: str) -> float:
        return float(self.seconds[-1] if axis == "seconds" else self.steps[-1] * self.per_step(axis))

    def at(self, metric: str, axis: str, points: np.ndarray) -> np.ndarray:
        """The latest value at each point, and NaN before the first."""
        if (series := self.series.get(metric)) is None:
            return np.full(len(points), np.nan)
        steps = np.interp(points, self.seconds, self.steps) if axis == "seconds" else points / self.per_step(axis)
        counts, places = np.unique(np.searchsorted(series.steps, steps, side="right"), return_inverse=True)
        return np.array([series.after(count) if count else np.nan for count in counts])[places]

    def last(self, metric: str) -> float:
        return float(self.at(metric, "steps", self.steps[-1:])[0])


def find_runs(places: Iterable[str]) -> list[Path]:
    """The training runs in and under some folders, each once. A place may be a pattern."""
    runs, seen = [], set()
    for place in places:
        root = Path(place).expanduser()
        roots = [root] if root.is_dir() else sorted(glob.glob(str(root)))  # noqa: PTH207 (it may be absolute)
        if not roots:
            raise UserError(f"There is no folder {place}.")
        for folder, children, files in (entry for top in roots for entry in os.walk(top, followlinks=True)):
            if (real := Path(folder).resolve()) in seen:
                children.clear()
            elif EPISODES in files or (CONFIG in files and CHECKPOINTS in children):
                runs.append(Path(os.path.abspath(folder)))  # noqa: PTH100 (a link keeps its own name)
            seen.add(real)
    return sorted(runs)


def read_histories(places: list[str], window: int) -> tuple[list[History], list[str]]:
    """The runs, and why any were left out."""
    if not (folders := find_runs(places)):
        raise UserError(f"There is no training run in {' or '.join(places)}.")
    parent = os.path.commonpath([folder.parent for folder in folders])
    runs, skipped = [], []
    for folder in folders:
        try:
            runs.append(_read_history(folder, str(folder.relative_to(parent)), window))
        except UserError as error:
            skipped.append(str(error))
    if not runs:
        raise UserError(f"No run can be read. {skipped[0]}")
    budgets = {run.steps[-1]: run.settings["steps"] for run in runs if run.finished and _kept_to_budget(run)}
    for run in runs:
        # Its `steps` was lowered afterwards, or edited in a copy that has no checkpoint. What it ran is what counts.
        if run.finished and not run.stopped_by and not _kept_to_budget(run):
            run.settings["steps"] = budgets.get(run.steps[-1], int(run.steps[-1]))
    settings = comparable([run.settings for run in runs], [run.env for run in runs])
    return [run._replace(settings=flat) for run, flat in zip(runs, settings, strict=True)], skipped


def _kept_to_budget(run: History) -> bool:
    return 0 <= run.steps[-1] - run.settings["steps"] < run.settings["rollout"] * run.settings["env"]["num_envs"]


def _read_history(folder: Path, name: str, window: int) -> History:
    stored, episodes = read_run(folder), read_episodes(folder / EPISODES)
    try:
        settings, summary = plain(stored.settings), plain(stored.summary)
        settings["steps"], settings["rollout"] = int(float(settings["steps"])), int(settings["rollout"])
        settings["seed"] = summary.get("seed", settings["seed"])
        for part in ("agent", "env"):
            settings[part]["name"] = str(settings[part]["name"])
        num_envs = settings["env"]["num_envs"] = int(settings["env"]["num_envs"])
        env = read_env(settings["env"], summary)
        steps, seconds = (
            np.maximum.accumulate(np.concatenate([[0], ends, [float(summary.get(axis, 0))]]))
            for axis, ends in (("steps", episodes.steps), ("seconds", episodes.seconds))
        )
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise UserError(f"{folder} has a damaged {CONFIG} or {SUMMARY}.") from error
    if not math.isfinite(steps[-1] + seconds[-1]):
        raise UserError(f"{folder / EPISODES} is damaged: a step or a time is not a finite number.")

    ends, lengths = steps[1:-1], episodes.lengths

    def averaged(values: np.ndarray, is_rate: bool = False) -> Series:
        return Series(ends, lambda n: mean_of(values[counted(ends[:n], lengths[:n], num_envs, window)]), is_rate)

    series = {RETURN: averaged(episodes.returns), LENGTH: averaged(lengths)}
    for key, values in episodes.info.items():
        series[INFO + key] = averaged(values, bool(np.isin(values[~np.isnan(values)], (0, 1)).all()))
    finished, stopped_by = bool(summary.get("finished")), summary.get("stopped_by")
    return History(name, folder, settings, env, finished, stopped_by, len(episodes.steps), steps, seconds, series)


def with_metric(runs: list[History], typed: str) -> tuple[str, list[History]]:
    """The metric's full name, and the runs that have it. The event files are read only if episodes.csv does not."""

    def match(known: dict[str, Any]) -> str | None:
        names = [name for name in known if typed.lower() in (name.lower(), name.removeprefix(INFO).lower())]
        return typed if typed in names else next(iter(names), None)

    known = dict.fromkeys(name for run in runs for name in run.series)
    if metric := match(known):
        return metric, [run for run in runs if metric in run.series]
    logged = [read_scalars(run.folder) for run in runs]
    tags = dict.fromkeys(sorted(tag for scalars in logged for tag in scalars))
    if not (metric := match(tags)):
        names = [*(name.removeprefix(INFO) for name in known), *tags]
        hint = "" if tags else " Logged scalars are read from the files that `tensorboard` among `loggers` writes."
        raise UserError(
            f"No run has the metric {typed}.{near_matches(typed, names)} They have: {', '.join(names)}.{hint}"
        )
    return metric, [
        run._replace(series=run.series | {metric: _logged(scalars[metric])})
        for run, scalars in zip(runs, logged, strict=True)
        if metric in scalars
    ]


def _logged(by_step: dict[int, float]) -> Series:
    values = list(by_step.values())
    return Series(np.array(list(by_step)), lambda n: values[n - 1])
