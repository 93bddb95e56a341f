"""The leader's account of a run: counts its steps and episodes, and sends them to the folder and the loggers."""

import hashlib
import time
import uuid
from typing import Any

from fun.acting.player import Episode
from fun.runs.checkpoints import Checkpoint
from fun.runs.episodes import EpisodeRow
from fun.runs.folder import LockedFolder
from fun.runs.loggers import Logger, RunInfo
from fun.runs.progress import Progress
from fun.runs.writer import RunWriter
from fun.training.config import TrainConfig
from fun.training.statistics import Means, RunStatistics


class Recorder:
    def __init__(self, folder: LockedFolder, config: TrainConfig, setup: dict[str, Any], logger: Logger) -> None:
        """`setup` is what the summary says of the agent and the machine."""
        self.folder, self.config, self.setup, self.logger = folder, config, setup, logger
        self.statistics = RunStatistics(config.env.num_envs)
        self.stopped_by: str | None = None
        self._writer, self._means = RunWriter(folder), Means()

    def start(self, checkpoint: Checkpoint, started: float) -> None:
        """Goes on from `checkpoint`, which a new run has not yet saved. `started` is when this process began."""
        statistics, settings = self.statistics, self.config.model_dump()
        self._identity = checkpoint.get("identity") or uuid.uuid4().hex
        if stored := "tally" in checkpoint:
            self._writer.go_back_to(checkpoint["steps"])
            statistics.load_state_dict(checkpoint["tally"], self.folder.path)
        if "identity" not in checkpoint or checkpoint["config"] != settings or checkpoint["summary"]["finished"]:
            # From here on, run_dir alone goes on with these settings, however soon the run is killed.
            self._writer.save(checkpoint | self._account(), may_be_best=False)
        else:
            self._writer.copy_settings(settings)
        if not stored:
            self._writer.go_back_to(0)
        # Hashed, so that a stranger's checkpoint cannot name one of the user's other tracked runs.
        tracked_as = hashlib.sha256(str(self._identity).encode()).hexdigest()[:32]
        self.logger.start(RunInfo(tracked_as, self.folder.path, settings, statistics.steps))
        self._progress = Progress(statistics.steps, self.config.steps)
        self._ticked = self._saved = time.monotonic()
        statistics.seconds += self._ticked - started
        self._logged = (statistics.steps, statistics.loop_seconds)

    def add_update(self, metrics: dict[str, float], episodes: list[tuple[int, Episode]]) -> list[EpisodeRow]:
        """Each episode comes with the step of the rollout at which it ended."""
        config, statistics = self.config, self.statistics
        self._tick()
        rows = [
            EpisodeRow(
                statistics.steps + t * config.env.num_envs,
                statistics.seconds,
                episode.score,
                episode.length,
                episode.env,
                {str(key): float(value) for key, value in episode.info.items()},
            )
            for t, episode in sorted(episodes, key=lambda ended: (ended[0], ended[1].env))
        ]
        statistics.steps += config.batch_steps
        statistics.add(rows)
        if rows:
            self._writer.add_episodes(rows)
        self._means.add(metrics)
        for row in rows:
            self._means.add({"score/return": row.score, "score/length": row.length})
        if statistics.steps // config.log_every > self._logged[0] // config.log_every:
            self.log_means()
        self._progress.show(statistics.steps, statistics.score)
        return rows

    def log_means(self) -> None:
        """Of the updates since the last call, if there were any."""
        statistics, (steps, seconds) = self.statistics, self._logged
        if statistics.steps == steps:
            return
        values = self._means.take()
        values["train/steps_per_second"] = (statistics.steps - steps) / (statistics.loop_seconds - seconds)
        if (score := statistics.score) is not None:
            values["score/return_mean_100"] = score
        values |= {f"info/{key}": mean for key, mean in statistics.info_means.items()}
        self.logger.scalars(values, statistics.steps)
        self._logged = (statistics.steps, statistics.loop_seconds)

    def save_is_due(self) -> bool:
        return time.monotonic() - self._saved >= self.config.checkpoint_seconds

    def save(self, state: Checkpoint) -> dict[str, Any]:
        """`state` is the trainer's part of the checkpoint. Returns the summary."""
        self._tick()
        checkpoint = state | self._account()
        self._writer.save(checkpoint, may_be_best=self.statistics.steps > 0)
        self._saved = time.monotonic()
        return checkpoint["summary"]

    def close(self, summary: dict[str, Any] | None) -> None:
        self._progress.close()
        self.logger.close(summary)

    def _account(self) -> Checkpoint:
        """The rest of a checkpoint."""
        config, statistics, run_dir = self.config, self.statistics, str(self.folder.path)
        summary = {
            "run_dir": run_dir,
            "finished": statistics.steps >= config.steps or self.stopped_by is not None,
            "stopped_by": self.stopped_by,
            "steps": statistics.steps,
            "seconds": round(statistics.seconds, 3),
            "steps_per_second": round(statistics.steps / statistics.loop_seconds, 1) if statistics.steps else None,
            "return_mean": statistics.score,
            "info_mean": statistics.info_means,
            "episodes": statistics.episodes,
            "agent": config.agent.name,
            "seed": config.seed,
            "protocol": config.env.protocol(),
            "frames_per_step": config.env.frames_per_step,
            **self.setup,
        }
        return {
            "identity": self._identity,
            "config": config.model_dump() | {"run_dir": run_dir},
            "summary": summary,
            "tally": statistics.state_dict(),
        }

    def _tick(self) -> None:
        now = time.monotonic()
        self.statistics.seconds += now - self._ticked
        self.statistics.loop_seconds += now - self._ticked
        self._ticked = now
