"""Writes a training run's folder as the run goes."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from fun.errors import RunError, UserError
from fun.runs import checkpoints
from fun.runs.checkpoints import Checkpoint
from fun.runs.events import EventWriter
from fun.runs.folder import write_atomically

CONFIG, EPISODES, SUMMARY = "config.yaml", "episodes.csv", "summary.json"
CONFIG_HEADER = "# A record of the run's settings. A resumed run takes them from its checkpoint.\n"


class Episode(NamedTuple):
    step: int
    seconds: float
    score: float
    length: int


def holds_a_run(folder: Path) -> bool:
    """False for a folder where a run may start; refuses one that holds other results."""
    if any((folder / checkpoints.FOLDER).glob("*.pt*")):
        return True
    # A run's first file is its checkpoint at step 0.
    for name in (CONFIG, EPISODES, SUMMARY, "multirun.yaml", "events.out.tfevents.*"):
        if found := next(folder.glob(name), None):
            hint = "Add -m to go on with that sweep" if name == "multirun.yaml" else "Choose another run_dir"
            raise UserError(f"{folder} holds {found.name} but no checkpoint to go on from. {hint}.")
    return False


@contextmanager
def writing_to(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(f"Cannot write to {folder}: {error.strerror}. Earlier checkpoints are whole.") from error


class Record:
    """Opening it takes the folder back to the checkpoint: what was logged after that will be done again."""

    def __init__(self, folder: Path, config: dict[str, Any], steps: int, episodes_bytes: int) -> None:
        self.folder = folder
        settings = yaml.safe_dump(config, sort_keys=False)
        with writing_to(folder):
            write_atomically(folder / CONFIG, (CONFIG_HEADER + settings).encode())
            self._episodes = (folder / EPISODES).open("ab", buffering=0)
            kept = min(episodes_bytes, self._episodes.tell())
            self._episodes.truncate(kept)
            self._episodes.seek(kept)
            if kept == 0:
                self._episodes.write(b"step,seconds,return,length\n")
            self._events = EventWriter(folder, purge_from_step=steps + 1)
            self._events.text("config", settings, steps)

    def episodes(self, episodes: Iterable[Episode]) -> None:
        rows = "".join(f"{e.step},{e.seconds:.3f},{e.score:.10g},{e.length}\n" for e in episodes).encode()
        with writing_to(self.folder):
            while rows:  # a disk that fills takes a part, and fails only at the next call
                rows = rows[self._episodes.write(rows) :]

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        with writing_to(self.folder):
            self._events.scalars(values, step)

    def image(self, tag: str, encoded: bytes, step: int) -> None:
        with writing_to(self.folder):
            self._events.image(tag, encoded, step)

    def save(self, checkpoint: Checkpoint, keep: int, is_best: bool) -> None:
        with writing_to(self.folder):
            os.fsync(self._episodes.fileno())
        save_with_summary(self.folder, checkpoint | {"episodes_bytes": self._episodes.tell()}, keep, is_best)

    def close(self) -> None:
        with writing_to(self.folder):
            self._episodes.close()
            self._events.close()


def save_with_summary(folder: Path, checkpoint: Checkpoint, keep: int, is_best: bool) -> None:
    with writing_to(folder):
        checkpoints.save(folder, checkpoint, keep, is_best)
        write_summary(folder, checkpoint["summary"])


def write_summary(folder: Path, summary: dict[str, Any]) -> None:
    """Leaves the file alone if it already says this."""
    path, content = folder / SUMMARY, (json.dumps(summary, indent=2) + "\n").encode()
    if not path.exists() or path.read_bytes() != content:
        write_atomically(path, content)
