"""Prepares a Hydra sweep: its checks, its folder and its launcher's settings."""

import shutil
import signal
from contextlib import suppress
from math import prod
from typing import Any

import psutil
from hydra.core.override_parser.overrides_parser import OverridesParser

from fun.cli.job import Job
from fun.errors import UserError
from fun.runs.folder import make_folder
from fun.settings.compose import (
    load_config,
    override_key,
    tidy,
)

MOST_JOBS = 10_000


def plan_sweep(command: str, overrides: list[str]) -> tuple[Job, list[str]]:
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
    on_slurm = "hydra/launcher=submitit_slurm" in overrides
    if on_slurm and not shutil.which("srun"):
        raise UserError("hydra/launcher=submitit_slurm needs SLURM, and there is no srun here.")
    parent = make_folder(config.run_dir, "sweep")
    if (parent / "config.yaml").exists():
        raise UserError(f"{parent} holds a single run. A sweep needs a run_dir of its own.")
    overrides = [
        *(o for o in overrides if override_key(o) != "run_dir"),
        tidy(f"run_dir={parent}"),
        "--multirun",
    ]

    if on_slurm and "hydra.launcher.max_num_timeout" not in fixed:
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
