"""Making, locking and safely writing a run folder."""

import fcntl
import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

from fun.errors import UserError

RUNS = Path("runs")
LOCK = ".lock"
PARTIAL = ".partial"


def make_folder(run_dir: str | None, label: str) -> Path:
    """The folder that the user named, or else a new one under runs/ that nobody else can get."""
    try:
        if run_dir is not None:
            folder = Path(run_dir).expanduser()
            folder.mkdir(parents=True, exist_ok=True)
            return folder
        RUNS.mkdir(exist_ok=True)
        stem = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{re.sub(r'[^A-Za-z0-9_.-]+', '-', label)}"
        for suffix in count(1):
            folder = RUNS / (stem if suffix == 1 else f"{stem}_{suffix}")
            with suppress(FileExistsError):
                folder.mkdir()
                break
        return folder
    except OSError as error:
        raise UserError(f"Cannot make the run folder {error.filename}: {error.strerror}.") from error


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other processes out. The system drops the lock when its holder dies, however it dies."""
    try:
        file = (folder / LOCK).open("a")
    except OSError as error:
        raise UserError(f"Cannot write to the run folder {folder}: {error.strerror}.") from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise UserError(f"Another process is writing to {folder}.") from error
        except OSError as error:
            raise UserError(f"Cannot lock the run folder {folder}: {error.strerror}.") from error
        yield


def write_atomically(path: Path, content: bytes) -> None:
    """After a crash or a full disk, `path` holds either its old content or all of the new."""
    partial = path.with_name(PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
