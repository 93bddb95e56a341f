"""The leader's account of a run: scores, times and metrics, shown and stored."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fun.acting.player import Episode as Game
from fun.runs.checkpoints import Checkpoint
from fun.runs.progress import Progress
from fun.runs.record import Episode, Record
from fun.training.config import TrainConfig
from fun.training.tally import Means, Tally


def make_checkpoint(
    config: TrainConfig, setup: dict[str, Any], tally: Tally, learner: dict[str, Any], games: list[Any] | None
) -> Checkpoint:
    """`games` has each rank's games in progress, or is None if they cannot be saved."""
    summary = {
        "run_dir": config.run_dir,
        "finished": tally.steps >= config.steps,
        "steps": tally.steps,
        "seconds": round(tally.seconds, 3),
        "steps_per_second": round(tally.steps / tally.loop_seconds, 1) if tally.steps else None,
        "return_mean": tally.return_mean,
        "episodes": tally.episodes,
        "agent": config.agent.name,
        "seed": config.seed,
        "protocol": config.env.protocol(),
        **setup,
    }
    return {
        "steps": tally.steps,
        "config": config.model_dump(),
        "summary": summary,
        "tally": asdict(tally),
        "learner": learner,
        "games": games,
        "episodes_bytes": 0,
    }


class Journal:
    def __init__(
        self, folder: Path, config: TrainConfig, setup: dict[str, Any], start: Checkpoint, started: float
    ) -> None:
        """`start` is the checkpoint from which the run goes on, and `started` when this process began."""
        self.config, self.setup, self.tally = config, setup, Tally(**start["tally"])
        self.record = Record(folder, config.model_dump(), self.tally.steps, start["episodes_bytes"])
        self._progress = Progress(self.tally.steps, config.steps)
        self._means = Means()
        self._ticked = self._saved = time.monotonic()
        self.tally.seconds += self._ticked - started
        self._logged = (self.tally.steps, self.tally.loop_seconds)

    def add_update(self, metrics: dict[str, float], games: list[tuple[int, Game]]) -> None:
        config, tally = self.config, self.tally
        self._tick()
        episodes = [
            Episode(tally.steps + t * config.env.num_envs, tally.seconds, game.score, game.length) for t, game in games
        ]
        tally.steps += config.batch_steps
        tally.add(episodes)
        self.record.episodes(episodes)
        self._means.add(metrics)
        for episode in episodes:
            self._means.add({"score/return": episode.score, "score/length": episode.length})
        if tally.steps // config.log_every > self._logged[0] // config.log_every or tally.steps >= config.steps:
            self._log()
        self._progress.show(tally.steps, tally.return_mean)

    def save_is_due(self) -> bool:
        return time.monotonic() - self._saved >= self.config.checkpoint_seconds

    def save(self, learner: dict[str, Any], games: list[Any] | None) -> dict[str, Any]:
        """Returns the summary."""
        self._tick()
        is_best = self.tally.claim_best()
        checkpoint = make_checkpoint(self.config, self.setup, self.tally, learner, games)
        self.record.save(checkpoint, self.config.keep_checkpoints, is_best)
        self._saved = time.monotonic()
        return checkpoint["summary"]

    def close(self) -> None:
        self._progress.close()
        self.record.close()

    def _tick(self) -> None:
        now = time.monotonic()
        self.tally.seconds += now - self._ticked
        self.tally.loop_seconds += now - self._ticked
        self._ticked = now

    def _log(self) -> None:
        tally, (steps, seconds) = self.tally, self._logged
        values = self._means.take()
        values["train/steps_per_second"] = (tally.steps - steps) / (tally.loop_seconds - seconds)
        if tally.return_mean is not None:
            values["score/return_mean_100"] = tally.return_mean
        self.record.scalars(values, tally.steps)
        self._logged = (tally.steps, tally.loop_seconds)
