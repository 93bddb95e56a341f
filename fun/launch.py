"""Runs a command's jobs through Hydra: one job, or a sweep with a folder for each."""

import os
import re
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from math import prod
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from urllib.parse import quote

import hydra
import psutil
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig

from fun.commands import COMMANDS
from fun.console import report
from fun.errors import Interrupted, RunError, UserError
from fun.hydra_config import (
    CONFIGS,
    check,
    explaining_mistakes,
    load_config,
    override_key,
    register_resolvers,
    tidy,
)
from fun.runs.folder import make_folder
from fun.signals import SIGNALS

SWEEP_FLAGS = ("-m", "--multirun")
MOST_JOBS = 10_000


@dataclass
class Job:
    """What Hydra calls for each job. Launchers pickle it into other processes."""

    command: str
    started: float | None = None
    swept: tuple[str, ...] | None = None
    parallel_jobs: int = 1

    def __call__(self, composed: DictConfig) -> None:
        self.run(check(self.command, composed), list(HydraConfig.get().overrides.task))

    def run(self, config: Any, overrides: list[str]) -> None:
        if self.swept is not None:
            config = config.model_copy(update={"run_dir": str(Path(config.run_dir, self._folder_name(overrides)))})
        if self.command == "train":
            self._train(config, [override_key(override) for override in overrides])
            return
        report(summary := resolve_name(COMMANDS[self.command].runner)(config))
        if summary.get("passed") is False:
            raise RunError("A claim failed.")

    def _folder_name(self, overrides: list[str]) -> str:
        """Made of the swept values, not the job's number, so that a sweep with more values finds its old jobs."""
        swept = sorted(override.lstrip("+") for override in overrides if override_key(override) in (self.swept or ()))
        return quote(",".join(swept), safe="=,") or "job"

    def _train(self, config: Any, given: list[str]) -> None:
        SIGNALS.listen()
        from fun.training.ranks import Ranks

        if SIGNALS.stop_signal and Ranks().count == 1:
            SIGNALS.requeue_if_preempted()
            raise Interrupted(f"Stopped by {SIGNALS.stop_signal.name} before the first step.")
        summary = resolve_name(COMMANDS[self.command].runner)(config, given, self.parallel_jobs, self.started)
        if Ranks().leads:
            report(summary)
        if not summary["finished"]:
            SIGNALS.requeue_if_preempted()
            raise Interrupted(
                f"Stopped and saved at step {summary['steps']:,}. To go on: fun train run_dir={summary['run_dir']}"
            )


def launch(command: str, arguments: list[str], started: float) -> None:
    if {"-h", "--help"} & set(arguments):
        print(describe(command, [tidy(argument) for argument in arguments]))
        return
    overrides = [tidy(argument) for argument in arguments if argument not in SWEEP_FLAGS]
    if len(overrides) < len(arguments):
        with explaining_mistakes(command):
            job, overrides = _plan_sweep(command, overrides)
        _call_hydra(command, overrides, job)
        return
    # A single job runs after Hydra has returned, as Hydra would add words of its own to an error.
    composed: list[DictConfig] = []
    _call_hydra(command, overrides, composed.append)
    if len(composed) > 1:
        raise UserError("Add -m to run a sweep.")
    for settings in composed:  # none after --cfg or --info
        Job(command, started).run(check(command, settings), overrides)


def _call_hydra(command: str, arguments: list[str], task: Callable[[DictConfig], None]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints errors its own way, and exits with 1
    sys.argv = [f"fun {command}", *arguments]
    register_resolvers()
    with explaining_mistakes(command):
        hydra.main(str(CONFIGS), command, version_base="1.3")(task)()


def _plan_sweep(command: str, overrides: list[str]) -> tuple[Job, list[str]]:
    """Checks every job's settings before any starts, and returns the job with the arguments for Hydra."""
    parsed = OverridesParser.create().parse_overrides(overrides)
    choices = {o.get_key_element(): list(o.sweep_string_iterator()) for o in parsed if o.is_sweep_override()}
    fixed = {o.get_key_element(): o for o in parsed if not o.is_sweep_override()}
    count = prod(map(len, choices.values()))
    if count > MOST_JOBS:
        raise UserError(f"The sweep has {count:,} jobs, and the limit is {MOST_JOBS:,}.")
    plain = [o.input_line or "" for key, o in fixed.items() if not key.lstrip("+").startswith("hydra")]
    first = {key: values[0] for key, values in choices.items()}
    # Each value once. Seeds cannot clash with anything, so the first stands for all.
    variations = [{key: value} for key, values in choices.items() if key != "seed" for value in values[1:]]
    for variation in [{}, *variations]:
        config = load_config(command, [*plain, *(f"{key}={value}" for key, value in (first | variation).items())])
    if not hasattr(config, "run_dir"):
        raise UserError(f"fun {command} has no sweeps.")
    parent = make_folder(config.run_dir, "sweep")
    if (parent / "config.yaml").exists():
        raise UserError(f"{parent} holds a single run. A sweep needs a run_dir of its own.")
    overrides = [
        *(o for o in overrides if override_key(o) != "run_dir"),
        tidy(f"run_dir={parent}"),
        "--multirun",
    ]

    if "hydra/launcher=submitit_slurm" in overrides and "hydra.launcher.max_num_timeout" not in fixed:
        # The launcher's default of 0 abandons a job at its first time limit, which is one hour.
        overrides.insert(-1, "hydra.launcher.max_num_timeout=1000")
    parallel = 1
    if "hydra/launcher=joblib" in overrides:
        from joblib import effective_n_jobs

        asked = fixed.get("hydra.launcher.n_jobs")
        parallel = min(count, effective_n_jobs(int(str(asked.value())) if asked else -1))
        overrides.insert(-1, f"hydra.launcher.n_jobs={parallel}")
        if command == "train" and parallel > 1:
            _pass_signals_to_workers()
    return Job(command, None, tuple(key.lstrip("+") for key in choices), parallel), overrides


def _pass_signals_to_workers() -> None:
    def forward(*_: Any) -> None:
        for worker in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                worker.terminate()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, forward)


def describe(command: str, overrides: list[str]) -> str:
    """The command's config files, whose comments explain the settings."""
    chosen = dict(override.partition("=")[::2] for override in overrides)

    def show(path: Path) -> str:
        text = path.read_text()
        defaults, body = re.match(r"(?:#.*\n)*(?:defaults:\n((?:  .*\n)*))?\n*((?s:.*))", text).groups("")  # type: ignore[union-attr]
        shared = [show(CONFIGS / f"{name}.yaml") for name in re.findall(r"- /(shared/\w+)", defaults)]
        for group, default in re.findall(r"- (\w+): (\w+)", defaults):
            names = sorted(file.stem for file in (CONFIGS / group).glob("*.yaml"))
            choice = chosen[group] if chosen.get(group) in names else default
            body += f"\n== {group}={choice} (choices: {', '.join(names)}) ==\n"
            body += show(CONFIGS / group / f"{choice}.yaml") if choice in names else ""
        return "".join([body, *shared])

    return (
        f"usage: fun {command} [key=value ...]\n\n{show(CONFIGS / f'{command}.yaml')}\n"
        "Settings of a group are typed with its name, as in env.num_envs=32. `--cfg job` prints the values in force."
    )
