"""Finds run folders and reads their scores, also while they are being written."""

import glob
import io
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml
from pydantic import TypeAdapter

from fun.envs import EnvSource
from fun.errors import UserError
from fun.runs.record import CONFIG, EPISODES, SUMMARY
from fun.settings.schema import flattened
from fun.training.config import TrainConfig

ANY_ENV: TypeAdapter[Any] = TypeAdapter(TrainConfig.__annotations__["env"])


class History(NamedTuple):
    name: str
    settings: dict[str, Any]  # by dotted key
    env: EnvSource
    finished: bool
    reached: dict[str, float]  # how far the run got, in steps and in seconds
    ends: dict[str, np.ndarray]  # when each game ended, likewise
    recent: np.ndarray  # the mean score of the last games: before the first game, and after each

    def score_at(self, axis: str, points: np.ndarray | float) -> np.ndarray:
        return self.recent[np.searchsorted(self.ends[axis], points, side="right")]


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
            elif EPISODES in files or (CONFIG in files and "checkpoints" in children):
                runs.append(Path(os.path.abspath(folder)))  # noqa: PTH100 (a link keeps its own name)
            seen.add(real)
    return sorted(runs)


def read_history(folder: Path, name: str, window: int) -> History:
    reading = CONFIG
    try:
        config = yaml.safe_load((folder / CONFIG).read_text())
        env, budget, settings = ANY_ENV.validate_python(config["env"]), int(config["steps"]), flattened(config)
        reading = SUMMARY
        saved = {"steps": 0.0, "seconds": 0.0}
        if (folder / SUMMARY).exists():
            summary = json.loads((folder / SUMMARY).read_text())
            saved = {axis: float(summary[axis]) for axis in saved}
        reading = EPISODES
        steps, seconds, scores = _read_games(folder / EPISODES)
    except (OSError, ValueError, LookupError, TypeError, yaml.YAMLError) as error:
        raise UserError(f"{folder / reading} is missing or damaged.") from error
    ends = {"steps": steps, "seconds": seconds}
    reached = {axis: float(ends[axis].max(initial=saved[axis])) for axis in ends}
    totals, count = np.concatenate([[0], scores.cumsum()]), np.arange(1, len(scores) + 1)
    recent = (totals[count] - totals[(count - window).clip(0)]) / count.clip(max=window)
    return History(name, settings, env, saved["steps"] >= budget, reached, ends, np.concatenate([[np.nan], recent]))


def _read_games(path: Path) -> list[np.ndarray]:
    header, _, rows = path.read_text().partition("\n")
    columns = [header.split(",").index(name) for name in ("step", "seconds", "return")]
    rows = rows.rpartition("\n")[0]  # the last line may be half written
    table = np.loadtxt(io.StringIO(rows), delimiter=",", usecols=columns, ndmin=2) if rows else np.zeros((0, 3))
    return [column.copy() for column in table.T]
