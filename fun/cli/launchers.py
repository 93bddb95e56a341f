"""What Hydra's launchers need from us: their settings, and the signals that their jobs would not get."""

import shutil
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import psutil
from omegaconf import DictConfig

from fun.errors import Interrupted, RunError, UserError
from fun.settings.overrides import override_key
from fun.system.console import say

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


class Launcher:
    def __init__(self, config: DictConfig, jobs_at_once: int, command: str) -> None:
        self._kind, self._config, self._saves = config._target_.rpartition(".")[2], config, command == "train"
        self.parallel_jobs = 1
        if self._kind == "SlurmLauncher" and not shutil.which("srun"):
            raise UserError("hydra/launcher=submitit_slurm needs SLURM, and there is no srun here.")
        if self._kind == "JoblibLauncher":
            from joblib import effective_n_jobs

            self.parallel_jobs = min(jobs_at_once, effective_n_jobs(config.n_jobs))

    def overrides(self, typed: list[str]) -> list[str]:
        if self._kind == "JoblibLauncher":
            return [f"hydra.launcher.n_jobs={self.parallel_jobs}"]
        key = "hydra.launcher.max_num_timeout"
        if self._kind == "SlurmLauncher" and not self._config.max_num_timeout and key not in map(override_key, typed):
            return [f"{key}=1000"]  # the default of 0 abandons a job at its first time limit, which is one hour
        return []

    @contextmanager
    def passing_on_signals(self) -> Iterator[None]:
        """Jobs on this host save and stop. Those that SLURM has are SLURM's, and outlive us."""
        stopping, over = threading.Event(), threading.Event()

        def handle(*_: Any) -> None:
            if self._kind == "SlurmLauncher":
                raise SystemExit(_leave_jobs_to_slurm())
            stopping.set()

        def pass_on() -> None:
            # Again and again, as a job that is only now starting would miss it.
            while not over.wait(0.2):
                if stopping.is_set():
                    self._stop_jobs()

        if self._kind in ("SlurmLauncher", "LocalLauncher") or (self._saves and self.parallel_jobs > 1):
            for number in STOP_SIGNALS:
                if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
                    signal.signal(number, handle)
            threading.Thread(target=pass_on, daemon=True).start()
        try:
            yield
        except Exception as error:
            if stopping.is_set():  # a job that had not begun to listen has died of the signal
                raise Interrupted("The sweep was stopped. The same command goes on with it.") from error
            if type(error).__module__.startswith(("submitit", "joblib")):
                raise RunError(f"The launcher lost a job: {str(error).strip().splitlines()[0]}") from error
            raise
        finally:
            over.set()

    def _stop_jobs(self) -> None:
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                if self._kind == "JoblibLauncher":
                    child.terminate()
                else:
                    # submitit's child watches over the job, for which SIGTERM only means to save.
                    for job in child.children():
                        job.send_signal(signal.SIGINT)


def _leave_jobs_to_slurm() -> int:
    say("fun: Stopped waiting. The jobs that were submitted go on under SLURM, where scancel ends them.")
    return Interrupted.exit_status
