"""One job of a command, from its checked config to its summary and exit status."""

import shlex
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any
from urllib.parse import quote

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from fun.errors import Interrupted, RunError
from fun.settings.commands import COMMANDS
from fun.settings.compose import (
    check,
    override_key,
)
from fun.settings.request import Request
from fun.system.console import report
from fun.system.signals import SIGNALS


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
        from fun.system.ranks import Ranks

        if SIGNALS.stop_signal and Ranks().count == 1:
            SIGNALS.requeue_if_preempted()
            raise Interrupted(f"Stopped by {SIGNALS.stop_signal.name} before the first step.")
        summary = resolve_name(COMMANDS[self.command].runner)(Request(config, given), self.parallel_jobs, self.started)
        if Ranks().leads:
            report(summary)
        if not summary["finished"]:
            SIGNALS.requeue_if_preempted()
            again = shlex.join(["fun", "train", f"run_dir={summary['run_dir']}"])
            raise Interrupted(f"Stopped and saved at step {summary['steps']:,}. To go on: {again}")
