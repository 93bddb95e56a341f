"""What a run's folder says of the run, read without torch and without the weights."""

import json
import pickle
import re
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from fun.errors import UserError

CONFIG, SUMMARY, CHECKPOINTS = "config.yaml", "summary.json", "checkpoints"


class StoredRun(NamedTuple):
    settings: dict[str, Any]
    summary: dict[str, Any]


def numbered(run: Path) -> list[Path]:
    """The timed checkpoints, oldest first."""
    paths = [path for path in (run / CHECKPOINTS).glob("step_*.pt") if re.fullmatch(r"step_\d+", path.stem)]
    return sorted(paths, key=lambda path: int(path.stem.removeprefix("step_")))


def read_run(folder: Path) -> StoredRun:
    """From the newest whole checkpoint. config.yaml and summary.json are copies, read only if there is none."""
    for path in reversed(numbered(folder)):
        if stored := read_checkpoint_record(path):
            return stored
    summary = _read_mapping(folder / SUMMARY, json.loads) if (folder / SUMMARY).exists() else {}
    return StoredRun(_read_mapping(folder / CONFIG, yaml.safe_load), summary)


def read_checkpoint_record(path: Path) -> StoredRun | None:
    """None if the file is damaged in any way, or is not there: a live run deletes its old ones."""
    with suppress(Exception), zipfile.ZipFile(path) as archive:
        (member,) = (name for name in archive.namelist() if name.endswith("/data.pkl"))
        checkpoint = _PlainUnpickler(archive.open(member)).load()
        return StoredRun(dict(checkpoint["config"]), dict(checkpoint["summary"]))
    return None


def _read_mapping(path: Path, parse: Any) -> dict[str, Any]:
    try:
        return dict(parse(path.read_bytes()))
    except (OSError, ValueError, TypeError, yaml.YAMLError) as error:
        raise UserError(f"{path} is missing or damaged.") from error


class _Skipped(dict):
    def __init__(self, *arguments: Any) -> None:
        pass


class _PlainUnpickler(pickle.Unpickler):
    """Reads numbers, text and containers. It imports nothing, so a tensor or any other object comes out empty."""

    def find_class(self, module: str, name: str) -> type:
        return type(name, (_Skipped,), {})

    def persistent_load(self, identifier: Any) -> None:
        return None
