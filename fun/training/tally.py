"""A run's counters, and the means that go to TensorBoard."""

from collections import defaultdict
from dataclasses import dataclass, field
from statistics import fmean

from fun.runs.record import Episode

RECENT_GAMES = 100


@dataclass
class Tally:
    """Summed over resumes."""

    steps: int = 0
    seconds: float = 0.0
    loop_seconds: float = 0.0
    episodes: int = 0
    recent_scores: list[float] = field(default_factory=list)
    best_return_mean: float | None = None

    @property
    def return_mean(self) -> float | None:
        return fmean(self.recent_scores) if self.recent_scores else None

    def add(self, episodes: list[Episode]) -> None:
        self.episodes += len(episodes)
        self.recent_scores = [*self.recent_scores, *(episode.score for episode in episodes)][-RECENT_GAMES:]

    def claim_best(self) -> bool:
        """Whether the recent games are the best so far; if so, they become the ones to beat."""
        mean, best = self.return_mean, self.best_return_mean
        if mean is None or (best is not None and mean <= best):
            return False
        self.best_return_mean = mean
        return True


class Means:
    def __init__(self) -> None:
        self._values: defaultdict[str, list[float]] = defaultdict(list)

    def add(self, values: dict[str, float]) -> None:
        for name, value in values.items():
            self._values[name].append(value)

    def take(self) -> dict[str, float]:
        """The means since the last call."""
        values, self._values = self._values, defaultdict(list)
        return {name: fmean(series) for name, series in values.items()}
