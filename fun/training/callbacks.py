"""Code that runs between updates."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fun.agents import Agent
    from fun.runs.episodes import EpisodeRow
    from fun.runs.loggers import Logger
    from fun.training.config import TrainConfig


@dataclass(frozen=True)
class Update:
    """What a callback is shown after each update, and what it can do."""

    steps: int  # so far, over all envs
    metrics: Mapping[str, float]  # of this update, by their logged tags
    episodes: Sequence[EpisodeRow]  # that ended in this update's rollout, in any process
    score: float | None  # the summary's `return_mean`
    agent: Agent  # to look at or play: the learner holds the true weights, and overwrites these
    config: TrainConfig
    folder: Path
    threads: int  # that this process may use
    stop: Callable[[], None]  # saves the run and ends it as finished, once every callback has seen this update
    keep_alive: Callable[[], None]  # call it often in long work; it raises to end that work if a signal has come
    _logger: Logger

    def every(self, steps: int) -> bool:
        """Whether this update reached or passed a multiple of `steps`."""
        return self.steps % steps < self.config.batch_steps

    def log(self, values: Mapping[str, float]) -> None:
        self._logger.scalars(values, self.steps)

    def log_image(self, tag: str, encoded: bytes) -> None:
        """`encoded` is a PNG or a GIF, which may be animated."""
        self._logger.image(tag, encoded, self.steps)


class Callback:
    """The constructor takes the callback's settings. It runs in one process, while any others wait."""

    def after_update(self, update: Update) -> None:
        pass

    def state_dict(self) -> dict[str, Any]:
        """What a resumed run should remember: tensors, Python's numbers and text, lists and dicts."""
        return {}

    def load_state_dict(self, saved: dict[str, Any]) -> None:
        pass
