"""Turns signals into requests that the training loop honours where it can save."""

import signal
import time
from types import FrameType
from typing import Any

# How long a rollout may go on after a signal. Finishing it keeps a resumed run exact.
GRACE_SECONDS = 1.0
# A signal to a whole job reaches its processes at slightly different times, and their end is noticed later still.
SPREAD_SECONDS, RECENT_SECONDS = 0.25, 30.0


class Signals:
    """A request to stop stays for the life of the process, so that a sweep starts no further job."""

    def __init__(self) -> None:
        self.stop_signal: signal.Signals | None = None
        self._save_wanted = False
        self._stop_time = float("inf")
        self._last_time = -float("inf")
        self._requeue: Any = None

    def listen(self) -> None:
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._handle)
        if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
            signal.signal(signal.SIGHUP, self._handle)
        # submitit's warning of pre-emption. Its own handler requeues the job and exits.
        if callable(theirs := signal.getsignal(signal.SIGUSR2)) and theirs != self._handle:
            self._requeue = theirs
            signal.signal(signal.SIGUSR2, self._handle)

    def overdue(self) -> bool:
        return time.monotonic() > self._stop_time + GRACE_SECONDS

    def explain_a_crash(self) -> bool:
        """Whether an env that has just crashed may have had its own process ended by the signal that we got."""
        if not self.stop_signal:
            time.sleep(SPREAD_SECONDS)
        return bool(self.stop_signal) or time.monotonic() < self._last_time + RECENT_SECONDS

    def take_save_request(self) -> bool:
        wanted = self._save_wanted
        if wanted:
            self._save_wanted = False
        return wanted

    def requeue_if_preempted(self) -> None:
        if self.stop_signal == signal.SIGUSR2:
            self._requeue(signal.SIGUSR2, None)

    def _handle(self, number: int, frame: FrameType | None) -> None:
        self._last_time = time.monotonic()
        if number == signal.SIGTERM and self._requeue:
            # SLURM sends this first, and a job that exits on it is never requeued.
            self._save_wanted = True
        elif self.stop_signal is None:
            self.stop_signal, self._stop_time = signal.Signals(number), time.monotonic()


SIGNALS = Signals()
