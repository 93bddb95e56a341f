"""Making a run folder, locking it, and following it when it is moved."""

import fcntl
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import count
from pathlib import Path

import psutil

from fun.errors import RunError, UserError
from fun.runs.episodes import EPISODES
from fun.runs.stored import CHECKPOINTS, CONFIG, SUMMARY
from fun.settings.imports import SWEEP_RECORD
from fun.system.console import say

RUNS = Path("runs")
LOCK = ".lock"


def make_folder(run_dir: str | None, label: str) -> Path:
    """The folder that the user named, or else a new one under runs/ that nobody else can get."""
    try:
        if run_dir is not None:
            folder = Path(run_dir).expanduser()
            folder.mkdir(parents=True, exist_ok=True)
            return folder
        return _new_folder(RUNS / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{re.sub(r'[^A-Za-z0-9_.-]+', '-', label)}")
    except OSError as error:
        raise UserError(f"Cannot make the run folder {error.filename}: {error.strerror}.") from error


def _new_folder(wanted: Path) -> Path:
    wanted.parent.mkdir(parents=True, exist_ok=True)
    for suffix in count(1):
        folder = wanted if suffix == 1 else wanted.with_name(f"{wanted.name}_{suffix}")
        with suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def holds_a_run(folder: Path) -> bool:
    """False for a folder where a run may start; refuses one that holds other results."""
    if any((folder / CHECKPOINTS).glob("[!.]*.pt*")):
        return True
    # A run's first file is its checkpoint at step 0.
    for name in (CONFIG, EPISODES, SUMMARY, SWEEP_RECORD, "events.out.tfevents.*"):
        if found := next(folder.glob(name), None):
            hint = "Add -m to go on with that sweep" if name == SWEEP_RECORD else "Choose another run_dir"
            raise UserError(f"{folder} holds {found.name} but no checkpoint to go on from. {hint}.")
    return False


class LockedFolder:
    """Keeps other processes out. The system drops the lock when its holder dies, however it dies."""

    def __init__(self, path: Path) -> None:
        self._held = ExitStack()
        self._lock(path)

    def _lock(self, path: Path) -> None:
        with ExitStack() as held:
            try:
                self._lock_file = held.enter_context((path / LOCK).open("a")).fileno()
                # While it is open, no other folder can get its inode.
                held.callback(os.close, descriptor := os.open(path, os.O_RDONLY))
            except OSError as error:
                raise UserError(f"Cannot write to the run folder {path}: {error.strerror}.") from error
            try:
                fcntl.flock(self._lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError as error:
                raise UserError(f"Another process is writing to {path}.") from error
            except OSError as error:
                raise UserError(f"Cannot lock the run folder {path}: {error.strerror}.") from error
            self._path, self._identity = path, os.fstat(descriptor)
            self._held.push(held.pop_all())

    @property
    def path(self) -> Path:
        """Where the folder is now. Its old name may already be another run's."""
        if self._is_at(self._path):
            return self._path
        old = self._path
        # The system knows where an open file has gone.
        places = [Path(file.path).parent for file in psutil.Process().open_files() if file.fd == self._lock_file]
        if places and self._is_at(places[0]):
            self._path = places[0]
            say(f"{old} was moved. The run goes on in {self._path}.")
        else:
            self._lock(_new_folder(old.with_name(f"{old.name}_continued")))
            say(f"{old} was deleted, or moved out of reach. The run goes on in {self._path}.")
        return self._path

    def write[Result](self, action: Callable[[Path], Result]) -> Result:
        """Gives `action` the folder's path, and does it again if the folder was moved meanwhile."""
        try:
            while True:
                path = self.path
                try:
                    return action(path)
                except OSError, UserError:
                    if self._is_at(path):
                        raise
        except OSError as error:
            raise RunError(f"Cannot write to {self._path}: {error.strerror}. Earlier checkpoints are whole.") from error

    def close(self) -> None:
        self._held.close()

    def _is_at(self, path: Path) -> bool:
        try:
            return os.path.samestat(path.stat(), self._identity)
        except FileNotFoundError, NotADirectoryError:
            return False


@contextmanager
def locked(folder: Path) -> Iterator[LockedFolder]:
    with closing(LockedFolder(folder)) as held:
        yield held
