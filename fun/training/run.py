"""One training job, from its settings to its summary: starts a run in its folder, or goes on with the one there."""

import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from joblib import cpu_count

from fun.errors import UserError
from fun.runs import checkpoints
from fun.runs.checkpoints import Checkpoint
from fun.runs.folder import locked, make_folder
from fun.runs.record import holds_a_run, save_with_summary, write_summary, writing_to
from fun.settings.request import Request
from fun.system.console import say
from fun.system.hardware import choose_device
from fun.system.processes import with_helpers
from fun.system.ranks import Ranks
from fun.training.config import TrainConfig
from fun.training.interludes import Monitor
from fun.training.journal import Journal
from fun.training.memory import check_groups_fit
from fun.training.resolve import resolve
from fun.training.trainer import Trainer
from fun.training.transfer import Source, load_source, what_fits


def train(
    request: Request,
    parallel_jobs: int = 1,
    started: float | None = None,
) -> dict[str, Any]:
    """`started` is the process's start, by `time.monotonic`."""
    started = started or time.monotonic()
    ranks, monitor = Ranks(), resolve_name("fun.analysis.monitor:monitor")
    with ranks.connected(), ExitStack() as held:
        config, stored = ranks.from_leader(lambda: _look_for_run(request, held))
        if stored and stored["steps"] >= config.steps:
            return ranks.from_leader(lambda: _already_finished(config, stored))
        source = ranks.from_leader(lambda: load_source(config)) if config.init_from and not stored else None

        # cpu_count knows the affinity mask and a container's quota.
        job = partial(_train_rank, config, stored, source, cpu_count() // parallel_jobs, started, monitor)
        if ranks.count == 1 and _groups_get_processes(config):
            check_groups_fit(config.env.groups)
            ranks = held.enter_context(with_helpers(config.env.groups, job))
        return job(ranks)


def _groups_get_processes(config: TrainConfig) -> bool:
    """Not a matter of how many cores there are, so that they change no result."""
    env = config.env
    # Each needs the same number of whole pairs, as neighbouring envs lend each other their goals.
    shares_out = env.groups > 1 and env.num_envs % (2 * env.groups) == 0
    return env.name == "atari" and shares_out and choose_device(config.device).type == "cpu"


def _train_rank(
    config: TrainConfig,
    stored: Checkpoint | None,
    source: Source | None,
    cores: int,
    started: float,
    monitor: Monitor | None,
    ranks: Ranks,
) -> dict[str, Any]:
    with ExitStack() as held:
        trainer = Trainer(config, ranks, cores)
        held.callback(trainer.collector.close)
        if stored and stored["summary"]["spaces"] != trainer.setup["spaces"]:
            raise UserError(
                f"The env now has {trainer.setup['spaces']}, but the run had {stored['summary']['spaces']}."
            )
        kept = ranks.from_leader(lambda: what_fits(source, config, trainer.agent)) if source else {}
        if not stored:
            # Only now, so that a mistake in the settings leaves no folder behind.
            config = trainer.config = ranks.from_leader(lambda: _claim_folder(config, held))
        start = stored or trainer.first_checkpoint()
        for part, tensors in kept.items():
            start["learner"][part] |= tensors
        trainer.load(start)
        if not ranks.leads:
            return trainer.run(None, monitor)

        folder = _folder(config)
        if not stored or stored["config"]["steps"] != config.steps:
            # From here on, run_dir alone goes on to this many steps, however soon the run is killed.
            start |= {"config": config.model_dump(), "summary": start["summary"] | {"finished": False}}
            save_with_summary(folder, start, config.keep_checkpoints, is_best=False)
        setup = trainer.setup
        say(f"Training {config.agent.name} on {config.env.label} ({setup['device']}, {setup['precision']}) in {folder}")
        return trainer.run(held.enter_context(closing(Journal(folder, config, setup, start, started))), monitor)


def _folder(config: TrainConfig) -> Path:
    assert config.run_dir is not None
    return Path(config.run_dir).expanduser()


def _look_for_run(request: Request, held: ExitStack) -> tuple[TrainConfig, Checkpoint | None]:
    if request.run_dir is None or not holds_a_run(folder := Path(request.run_dir).expanduser()):
        return resolve(request, None), None
    held.enter_context(locked(folder))
    stored, damaged = checkpoints.load_newest(folder)
    config = resolve(request, stored["config"])
    with writing_to(folder):
        for path in damaged:
            path.rename(path.with_suffix(".pt.damaged"))
    return config, stored


def _claim_folder(config: TrainConfig, held: ExitStack) -> TrainConfig:
    folder = make_folder(config.run_dir, f"{config.env.label}_{config.agent.name}")
    held.enter_context(locked(folder))
    if holds_a_run(folder):
        raise UserError(f"Another process has just started a run in {folder}.")
    return config.model_copy(update={"run_dir": str(folder)})


def _already_finished(config: TrainConfig, stored: Checkpoint) -> dict[str, Any]:
    say(f"{config.run_dir} is finished, at {stored['steps']:,} steps. Raise steps to train it further.")
    with writing_to(_folder(config)):
        # Only a kill between the last checkpoint and its summary leaves anything to write.
        write_summary(_folder(config), stored["summary"])
    return stored["summary"] | {"finished": True}
