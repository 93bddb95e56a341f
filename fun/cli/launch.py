"""Runs a command through Hydra, as one job or as a sweep."""

import os
import signal
import sys
from collections.abc import Callable

import hydra
from omegaconf import DictConfig

from fun.cli.job import Job
from fun.cli.sweeps import plan_sweep
from fun.cli.usage import describe
from fun.errors import UserError
from fun.settings.compose import (
    CONFIGS,
    check,
    explaining_mistakes,
    register_resolvers,
    tidy,
)

SWEEP_FLAGS = ("-m", "--multirun")


def launch(command: str, arguments: list[str], started: float) -> None:
    if {"-h", "--help"} & set(arguments):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # `| head` is no error
        print(describe(command, [tidy(argument) for argument in arguments]))
        return
    overrides = [tidy(argument) for argument in arguments if argument not in SWEEP_FLAGS]
    if len(overrides) < len(arguments):
        with explaining_mistakes(command):
            job, overrides = plan_sweep(command, overrides)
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
