"""Starts and ends the Python processes that work for a run."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO

# A terminal or a scheduler sends these to every process, and the parent needs its children in order to save.
PARENTS_SIGNALS = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR2}


def start_child(
    code: str, stdin: int | IO[bytes], descriptors: Sequence[int], import_path: Sequence[str | Path]
) -> subprocess.Popen:
    """The child begins with `PARENTS_SIGNALS` blocked, and unblocks them once it has its handlers."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, PARENTS_SIGNALS)  # which the new process inherits
    try:
        # Not forked, which can hang a process that runs threads, nor spawned, which runs the user's script.
        return subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            stdin=stdin,
            pass_fds=descriptors,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, import_path))},
        )
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def end_child(process: subprocess.Popen, seconds: float) -> None:
    """Kills it if it has not ended by then."""
    with suppress(subprocess.TimeoutExpired):
        process.wait(seconds)
    process.kill()
    process.communicate()
