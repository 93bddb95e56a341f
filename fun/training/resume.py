"""Which settings a run goes on with."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from fun.errors import UserError
from fun.training.config import TrainConfig

# These say where, how long and on what a run goes, not what it computes.
ADJUSTABLE = (
    "steps",
    "log_every",
    "checkpoint_seconds",
    "keep_checkpoints",
    "eval_episodes",
    "eval_every",
    "clip_every",
)
# These suit one machine, so they hold only for the command that gives them.
PER_COMMAND = ("run_dir", "device", "precision", "cuda_graphs", "threads")
# The settings that tell a group's choices apart.
GROUPS = {
    "agent": ["agent.name"],
    "env": ["env.name", "env.id"],
    "algorithm": ["algorithm.name"],
    "experiment": ["preset"],
}


def _look_up(settings: Any, key: str) -> Any:
    for name in key.split("."):
        settings = settings.get(name) if isinstance(settings, dict) else None
    return settings


def stored_config(stored: dict[str, Any], path: Path) -> TrainConfig:
    try:
        return TrainConfig.model_validate(stored)
    except ValidationError as error:
        key = ".".join(map(str, error.errors()[0]["loc"]))
        raise UserError(f"{path} has settings that this version of fun cannot read, such as {key}.") from None


def resumed_config(folder: Path, stored: dict[str, Any], asked: TrainConfig, given: Iterable[str]) -> TrainConfig:
    """The stored settings. `given` names those that the user typed, which must not contradict them."""
    wanted, stored = asked.model_dump(), stored_config(stored, folder).model_dump()
    keys = dict.fromkeys(key for typed in given for key in GROUPS.get(typed, [typed]))
    conflicts = [
        f"{key} is {_look_up(stored, key)}, not {_look_up(wanted, key)}"
        for key in keys
        if key not in (*ADJUSTABLE, *PER_COMMAND) and _look_up(stored, key) != _look_up(wanted, key)
    ]
    if conflicts:
        raise UserError(
            f"{folder} holds a run in which {'; '.join(conflicts)}. "
            "Leave that out to go on with the run, or choose another run_dir."
        )
    changed = [*PER_COMMAND, *(key for key in ADJUSTABLE if key in keys)]
    return stored_config(stored | {key: wanted[key] for key in changed}, folder)
