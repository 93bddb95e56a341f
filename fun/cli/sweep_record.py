"""Goes on with the sweep that a folder holds. The folder may be a stranger's."""

import re
import shlex
from collections.abc import Collection
from pathlib import Path

import yaml

from fun.errors import RunError, UserError
from fun.settings.imports import SWEEP_RECORD
from fun.settings.incidental import INCIDENTAL, PER_COMMAND
from fun.settings.overrides import GROUPS, override_key, parse, tidy
from fun.settings.request import Request
from fun.system.console import say

OPTUNA = "hydra/sweeper=optuna"


def write_record(folder: Path, overrides: list[str]) -> None:
    """As far as we read it, the file that Hydra's basic sweeper writes and Optuna's does not."""
    task = [word for word in overrides if not _is_hydras(word)]
    try:
        (folder / SWEEP_RECORD).write_text(yaml.safe_dump({"hydra": {"overrides": {"hydra": [OPTUNA], "task": task}}}))
    except OSError as error:
        raise RunError(f"Cannot write to {folder}: {error.strerror}.") from error


def _read(folder: Path) -> tuple[dict[str, str], bool] | None:
    """The last sweep's overrides by their keys, and whether it was a study."""
    try:
        record = yaml.safe_load((folder / SWEEP_RECORD).read_bytes())["hydra"]["overrides"]
        return {override_key(word): word for word in record["task"]}, OPTUNA in record["hydra"]
    except OSError, yaml.YAMLError, LookupError, TypeError, AttributeError:
        return None


def recorded_keys(folder: Path) -> set[str]:
    return set(record[0]) if (record := _read(folder)) else set()


def earlier_overrides(folder: Path, request: Request, swept: Collection[str]) -> list[str]:
    """Those of the folder's last sweep that still hold: none, if the request describes a sweep of its own."""
    if not (path := folder / SWEEP_RECORD).exists():
        return []
    if not (record := _read(folder)):
        if swept:
            return []
        raise UserError(f"{path} is damaged. To go on with that sweep, type its whole command.")
    stored, was_study = record
    typed = {override_key(word) for word in request.overrides if not _is_hydras(word)}
    was_swept = {key for key, word in stored.items() if parse(tidy(word)).is_sweep_override()}
    if swept and not typed <= {"seed", *was_swept, *INCIDENTAL}:
        return []
    kept = [word for key, word in stored.items() if key not in typed and (key not in PER_COMMAND or key in was_swept)]
    for word in kept:
        if not _is_inert(word):
            raise UserError(f"{path} has {word}, which is not taken from a folder. If it is yours, type it again.")
    if kept:
        say(f"Going on with the sweep in {folder}: {shlex.join(word.lstrip('+') for word in kept)}")
    names_a_sweeper = any(override_key(word) == "hydra/sweeper" for word in request.overrides)
    return [*kept, *[OPTUNA] * (was_study and not names_a_sweeper)]


def _is_hydras(override: str) -> bool:
    return override_key(override).startswith(("hydra.", "hydra/"))


def _is_inert(override: str) -> bool:
    """Whether it only sets a value, or picks one of the configs at hand. Hydra's settings can run any program."""
    key, value = override_key(override), override.partition("=")[2]
    if key in GROUPS:
        return re.fullmatch(r"[\w,\[\]()*-]+", value) is not None
    return re.fullmatch(r"(?!hydra\b)[\w.]+", key) is not None and "$" not in value
