"""Checkpoints: atomic, checked when read, and readable without running any code."""

import io
import re
import zipfile
from pathlib import Path
from typing import Any

import torch

from fun.errors import UserError
from fun.runs.folder import write_atomically
from fun.system.console import say

FORMAT = 4
FOLDER = "checkpoints"
BEST = "best.pt"

Checkpoint = dict[str, Any]


class DamagedCheckpoint(UserError):
    pass


def numbered(run: Path) -> list[Path]:
    """The timed checkpoints, oldest first."""
    paths = [path for path in (run / FOLDER).glob("step_*.pt") if re.fullmatch(r"step_\d+", path.stem)]
    return sorted(paths, key=lambda path: int(path.stem.removeprefix("step_")))


def save(run: Path, checkpoint: Checkpoint, keep: int, is_best: bool) -> None:
    # Through memory, because torch reports a full disk as an obscure RuntimeError.
    buffer = io.BytesIO()
    torch.save({"format": FORMAT, **checkpoint}, buffer)
    (run / FOLDER).mkdir(exist_ok=True)
    if is_best:
        write_atomically(run / FOLDER / BEST, buffer.getvalue())
    write_atomically(run / FOLDER / f"step_{checkpoint['steps']:012d}.pt", buffer.getvalue())
    for old in numbered(run)[:-keep]:
        old.unlink()


def load(path: Path) -> Checkpoint:
    """In the current format, with every tensor on the CPU."""
    try:
        content = io.BytesIO(path.read_bytes())
    except OSError as error:
        raise UserError(f"Cannot read the checkpoint {path}: {error.strerror}.") from error
    try:
        # torch.load does not look at the checksums.
        if member := zipfile.ZipFile(content).testzip():
            raise ValueError(f"wrong checksum for {member}")
        content.seek(0)
        checkpoint = torch.load(content, map_location="cpu", weights_only=True)
        version = checkpoint["format"]
    except Exception as error:
        raise DamagedCheckpoint(f"The checkpoint {path} is damaged ({str(error).partition(chr(10))[0]}).") from error
    if version > FORMAT:
        raise UserError(f"{path} has format {version}, and this version of fun reads up to {FORMAT}. Upgrade fun.")
    return checkpoint


def load_newest(run: Path) -> tuple[Checkpoint, list[Path]]:
    """The newest whole checkpoint, and the damaged ones that are newer."""
    damaged: list[DamagedCheckpoint] = []
    newest_first = numbered(run)[::-1]
    for path in newest_first:
        try:
            checkpoint = load(path)
        except DamagedCheckpoint as error:
            damaged.append(error)
            continue
        for problem in damaged:
            say(f"{problem} Falling back to {path.name}.")
        return checkpoint, newest_first[: len(damaged)]
    raise UserError(" ".join([f"{run} has no whole checkpoint.", *map(str, damaged)]))


def load_named(run: Path, name: str) -> Checkpoint:
    """`name` is last, best, a file in the run's checkpoints, or the step in such a file's name."""
    if not run.is_dir():
        raise UserError(f"There is no run folder {run}.")
    if name.lower() == "last":
        return load_newest(run)[0]
    files = {path.stem.removeprefix("step_").lstrip("0"): path for path in (run / FOLDER).glob("*.pt")}
    if path := files.get(Path(name).stem.lower().removeprefix("step_").lstrip("0")):
        return load(path)
    raise UserError(
        f"{run} has no checkpoint {name}. It has: {', '.join(sorted(p.name for p in files.values())) or 'none'}."
    )
