"""A run's counters and recent episodes, and the means that go to the loggers."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from fun.runs.episodes import EPISODES, EpisodeRow, read_episodes
from fun.runs.score import counted, mean_of, under_way_from


class RunStatistics:
    """Summed over resumes."""

    COUNTERS = ("steps", "seconds", "loop_seconds", "episodes")

    def __init__(self, num_envs: int) -> None:
        self.steps = self.episodes = 0
        self.seconds = self.loop_seconds = 0.0
        self._num_envs = num_envs
        self._recent: deque[EpisodeRow] = deque(maxlen=under_way_from(num_envs))
        self._counted: list[EpisodeRow] | None = None

    def add(self, episodes: Sequence[EpisodeRow]) -> None:
        if episodes:
            self.episodes += len(episodes)
            self._recent.extend(episodes)
            self._counted = None

    @property
    def score(self) -> float | None:
        return _finite_mean(episode.score for episode in self._counted_episodes())

    @property
    def info_means(self) -> dict[str, float]:
        """Over the episodes that make the score."""
        infos = [episode.info for episode in self._counted_episodes()]
        keys = sorted({key for info in infos for key in info})
        means = {key: _finite_mean(info[key] for info in infos if key in info) for key in keys}
        return {key: mean for key, mean in means.items() if mean is not None}

    def _counted_episodes(self) -> list[EpisodeRow]:
        if self._counted is None:
            recent = list(self._recent)
            steps, lengths = np.array([row.step for row in recent]), np.array([row.length for row in recent])
            self._counted = [recent[index] for index in counted(steps, lengths, self._num_envs).tolist()]
        return self._counted

    def state_dict(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.COUNTERS} | {"recent": list(map(tuple, self._recent))}

    def load_state_dict(self, saved: dict[str, Any], folder: Path) -> None:
        for name in self.COUNTERS:
            setattr(self, name, saved[name])
        if "recent" in saved:
            self._recent.extend(EpisodeRow(*row) for row in saved["recent"])
        elif (folder / EPISODES).exists():  # the first release stored only their returns
            table = np.stack(read_episodes(folder / EPISODES)[:4], axis=1)
            rows = table[table[:, 0] <= self.steps][-under_way_from(self._num_envs) :].tolist()
            self._recent.extend(
                EpisodeRow(int(step), at, score, int(length), 0, {}) for step, at, score, length in rows
            )
        self._counted = None


def _finite_mean(values: Iterable[float]) -> float | None:
    """JSON has no NaN or infinity."""
    mean = mean_of(np.fromiter(values, float))
    return mean if math.isfinite(mean) else None


class Means:
    def __init__(self) -> None:
        self._values: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._values[name].append(value)

    def take(self) -> dict[str, float]:
        """The means since the last call."""
        values, self._values = self._values, defaultdict(list)
        return {name: sum(series) / len(series) for name, series in values.items()}
