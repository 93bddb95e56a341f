"""One training job, from its settings to its summary: starts a run in its folder, or goes on with the one there."""

import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from joblib import cpu_count

from fun.errors import UserError
from fun.runs import checkpoints
from fun.runs.checkpoints import Checkpoint
from fun.runs.folder import LockedFolder, holds_a_run, locked, make_folder
from fun.runs.loggers.guarded import GuardedLoggers
from fun.runs.stored import numbered
from fun.runs.writer import RunWriter
from fun.settings.request import Request
from fun.system.console import fill_closed_descriptors, lost_output_ignored, say
from fun.system.processes import with_processes
from fun.system.ranks import Ranks
from fun.training.callback_runner import CallbackRunner
from fun.training.config import TrainConfig
from fun.training.loop import TrainingLoop
from fun.training.memory import check_groups_fit
from fun.training.recorder import Recorder
from fun.training.resolve import resolve
from fun.training.shares import count_processes, groups_are_processes, share_of
from fun.training.trainer import Trainer
from fun.training.transfer import Source, load_source, what_fits


def train(request: Request, parallel_jobs: int = 1, started: float | None = None) -> dict[str, Any]:
    """`started` is the process's start, by `time.monotonic`."""
    started, ranks = started or time.monotonic(), Ranks()
    fill_closed_descriptors()
    with lost_output_ignored(), ranks.connected(), ExitStack() as held:
        _choose_leader(ranks, request.run_dir)
        place = _Place(held)
        config, stored = ranks.from_leader(lambda: place.look_for_run(request))
        if stored and _is_finished(config, stored):
            return ranks.from_leader(lambda: place.confirm_finished(config, stored))
        source = ranks.from_leader(lambda: load_source(config)) if config.init_from and not stored else None
        ranks.from_leader(lambda: place.make_loggers(config))
        # cpu_count knows the affinity mask and a container's quota.
        job = _Job(config, stored, source, cpu_count() // parallel_jobs, started)
        ranks.owns_a_group = groups_are_processes(config, ranks)
        if ranks.owns_a_group and (count := count_processes(config)) > 1:
            share_of(config, ranks)  # refuses before any process starts
            check_groups_fit(count)
            ranks = held.enter_context(with_processes(count, job.run))
        return job.run(ranks, place)


def _choose_leader(ranks: Ranks, run_dir: str | None) -> None:
    """The rank whose disk has the run's newest checkpoint: torchrun may number the hosts anew each time."""
    saved = numbered(Path(run_dir).expanduser()) if run_dir else []
    newest = ranks.gather(saved[-1].name if saved else "")
    ranks.leader = newest.index(max(newest))


def _is_finished(config: TrainConfig, stored: Checkpoint) -> bool:
    before, now = stored["config"], config.model_dump()
    stays_stopped = stored["summary"].get("stopped_by") and all(
        before[key] == now[key] for key in ("steps", "callbacks")
    )
    return stored["steps"] >= config.steps or bool(stays_stopped)


def _is_plain_atari(config: TrainConfig) -> bool:
    return config.env.name == "atari" and config.preset is None


class _Place:
    """Where the leader puts a run: its folder, which stays locked for the life of `held`, and its loggers."""

    def __init__(self, held: ExitStack) -> None:
        self._held = held
        self.folder: LockedFolder

    def look_for_run(self, request: Request) -> tuple[TrainConfig, Checkpoint | None]:
        if request.run_dir is None or not holds_a_run(path := Path(request.run_dir).expanduser()):
            return resolve(request, None), None
        self.folder = self._held.enter_context(locked(path))
        stored, damaged = checkpoints.load_newest(path)
        config = resolve(request, stored["config"])
        self.folder.write(lambda _: [file.rename(file.with_suffix(".pt.damaged")) for file in damaged])
        return config, stored

    def make_loggers(self, config: TrainConfig) -> None:
        self.loggers = GuardedLoggers(config.loggers)

    def claim_folder(self, config: TrainConfig) -> str:
        path = make_folder(config.run_dir, f"{config.env.label}_{config.agent.name}")
        self.folder = self._held.enter_context(locked(path))
        if holds_a_run(path):
            raise UserError(f"Another process has just started a run in {path}.")
        return str(path)

    def confirm_finished(self, config: TrainConfig, stored: Checkpoint) -> dict[str, Any]:
        summary, writer = stored["summary"], RunWriter(self.folder)
        if not summary["finished"]:  # `steps` was lowered to where the run already is
            summary = summary | {"finished": True}
            settings = stored["config"] | {"steps": config.steps}
            writer.save(stored | {"config": settings, "summary": summary}, may_be_best=False)
        # Otherwise only a kill between the last checkpoint and its summary leaves anything to write.
        writer.copy_summary(summary)
        advice = f"{name} stopped it. Give other callbacks or" if (name := summary.get("stopped_by")) else "Raise"
        say(f"{config.run_dir} is finished, at {stored['steps']:,} steps. {advice} steps to train it further.")
        return summary | {"run_dir": str(self.folder.path)}


@dataclass
class _Job:
    """What each process is given."""

    config: TrainConfig
    stored: Checkpoint | None
    source: Source | None
    cores: int
    started: float

    def run(self, ranks: Ranks, place: Any = None) -> dict[str, Any]:
        """Only the leader uses `place`."""
        with lost_output_ignored():
            callbacks = CallbackRunner(self.config, ranks)
            with closing(Trainer(self.config, ranks, self.cores)) as trainer:
                start = self._load(trainer)
                callbacks.load_state_dict(start.get("callbacks", []))
                if not self.stored:
                    # Only now, so that a mistake in the settings leaves no folder behind.
                    run_dir = ranks.from_leader(lambda: place.claim_folder(self.config))
                    trainer.config = self.config.model_copy(update={"run_dir": run_dir})
                if not ranks.leads:
                    return TrainingLoop(trainer, callbacks, None).run()
                return self._lead(trainer, callbacks, start, place)

    def _load(self, trainer: Trainer) -> Checkpoint:
        """Returns the checkpoint from which the trainer now goes on."""
        stored, source, spaces = self.stored, self.source, trainer.setup["spaces"]
        if stored and stored["summary"]["spaces"] != spaces:
            raise UserError(f"The env now has {spaces}, but the run had {stored['summary']['spaces']}.")
        kept = trainer.ranks.from_leader(lambda: what_fits(source, self.config, trainer.agent)) if source else {}
        start = stored or trainer.first_checkpoint()
        for part, tensors in kept.items():
            start["learner"][part] |= tensors
        trainer.load(start)
        return start

    def _lead(self, trainer: Trainer, callbacks: CallbackRunner, start: Checkpoint, place: _Place) -> dict[str, Any]:
        config, setup, summary = trainer.config, trainer.setup, None
        recorder = Recorder(place.folder, config, setup, place.loggers)
        recorder.start(start, self.started)
        try:
            machine = f"{setup['device']}, {setup['precision']}"
            say(f"Training {config.agent.name} on {config.env.label} ({machine}) in {place.folder.path}")
            if setup["device"] != "cpu" and not self.stored and _is_plain_atari(config):
                say("These defaults suit a CPU. On a GPU, experiment=gpu makes more steps per second.")
            return (summary := TrainingLoop(trainer, callbacks, recorder).run())
        finally:
            recorder.close(summary)
