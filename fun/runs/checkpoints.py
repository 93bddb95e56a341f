"""Checkpoints: atomic, checked when read, and readable without running any code."""

import io
import os
import zipfile
from pathlib import Path
from typing import Any

import torch
from optree import tree_map

from fun.errors import RunError, UserError
from fun.runs.stored import CHECKPOINTS, numbered
from fun.system.console import say
from fun.system.files import write_atomically

FORMAT = 4
BEST = "best.pt"

Checkpoint = dict[str, Any]


class DamagedCheckpoint(UserError):
    pass


def _serialised(value: Any) -> bytes:
    """Raises unless `load` could read it: torch writes many things that it refuses to read safely."""
    # Through memory, because torch reports a full disk as an obscure RuntimeError.
    torch.save(value, buffer := io.BytesIO())
    buffer.seek(0)
    torch.load(buffer, map_location="cpu", weights_only=True)
    return buffer.getvalue()


def can_hold(value: Any) -> bool:
    """Whether a checkpoint may have this in it. Tensors, numbers, text and plain containers are safe."""
    try:
        _serialised(value)
    except Exception:
        return False
    return True


def save(run: Path, checkpoint: Checkpoint, keep: int, is_best: bool) -> None:
    try:
        content = _serialised({"format": FORMAT, **checkpoint})
    except Exception as error:
        parts = " and ".join(name for name, part in checkpoint.items() if not can_hold(part))
        raise RunError(
            f"A checkpoint could not be read again, so none was written: its {parts or 'content'} must hold only "
            "tensors, Python's numbers and text, lists and dicts."
        ) from error
    (run / CHECKPOINTS).mkdir(exist_ok=True)
    if is_best:
        write_atomically(run / CHECKPOINTS / BEST, content)
    write_atomically(run / CHECKPOINTS / f"step_{checkpoint['steps']:012d}.pt", content)
    for old in numbered(run)[:-keep]:
        old.unlink()


def load(path: Path) -> Checkpoint:
    """With every tensor on the CPU."""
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
        version = int(checkpoint["format"])
    except Exception as error:
        raise DamagedCheckpoint(f"The checkpoint {path} is damaged ({str(error).partition(chr(10))[0]}).") from error
    if version > FORMAT:
        raise UserError(f"{path} has format {version}, and this version of fun reads up to {FORMAT}. Upgrade fun.")
    if version < FORMAT:
        raise UserError(
            f"{path} has format {version}, from before fun's first release, and this version reads {FORMAT}. "
            "Open it with the commit that its summary.json names, or train again in another folder."
        )
    # Many are views of one vector, which pickle would send to other processes whole with each of them.
    return tree_map(lambda leaf: leaf.clone() if isinstance(leaf, torch.Tensor) else leaf, checkpoint)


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
    """`name` is last, best, the name or step of a file in the run's checkpoints, or the path of any checkpoint."""
    if not run.is_dir():
        raise UserError(f"There is no run folder {run}.")
    if name.lower() == "last":
        return load_newest(run)[0]
    as_path = Path(name).expanduser()
    if os.sep in name:
        return load(as_path)
    files = {_short_name(path.name): path for path in (run / CHECKPOINTS).glob("[!.]*.pt")}
    own = files.get(_short_name(name))
    if as_path.suffix == ".pt" and as_path.is_file():
        if own and not own.samefile(as_path):
            raise UserError(f"checkpoint={name} could be ./{name} or {own}. Give one of these paths.")
        return load(as_path)
    if own:
        return load(own)
    raise UserError(
        f"{run} has no checkpoint {name}. It has: {', '.join(sorted(p.name for p in files.values())) or 'none'}."
    )


def _short_name(name: str) -> str:
    return name.lower().removesuffix(".pt").removeprefix("step_").lstrip("0")
