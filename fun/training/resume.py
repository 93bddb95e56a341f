"""Which settings a run goes on with."""

import json
import re
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from fun.errors import UserError
from fun.runs.stored import CONFIG
from fun.settings.compose import check
from fun.settings.imports import opening
from fun.settings.incidental import INCIDENTAL, PER_COMMAND
from fun.settings.request import Composed, Request
from fun.settings.schema import flattened
from fun.settings.trees import MISSING, TARGET, Tree, by_key, overlaid, section
from fun.system.console import say
from fun.training.config import TrainConfig
from fun.training.given import read, with_implied

LISTENERS = ("loggers", "callbacks")
# The settings that tell a group's choices apart.
IDENTITIES = {"agent": ["agent.name"], "env": ["env.name", "env.id"], "algorithm": ["algorithm.name"]}


def stored_config(stored: Tree, path: Path) -> TrainConfig:
    """The settings of the run or checkpoint in `path`, but for its loggers and callbacks, which only training needs."""
    return _opened({key: value for key, value in stored.items() if key not in LISTENERS}, path)


def _opened(stored: Tree, path: Path) -> TrainConfig:
    try:
        with opening(path):
            return check("train", stored)
    except UserError as error:
        raise UserError(f"Cannot use the settings in {path}: {error}") from None


def resumed_config(request: Request, stored: Tree, folder: Path) -> TrainConfig:
    """The stored settings, under those that the user gave. Only an incidental one may differ."""
    composed = read(request)
    kept = {key: value for key, value in stored.items() if not (key in LISTENERS and key in composed.given)}
    before = _opened(kept, folder).model_dump()
    refuse_destinations({key: before[key] for key in LISTENERS if key in kept}, folder)
    _refuse_changes(before, _identities(composed, before), folder)

    given = with_implied(before, composed.given)
    own = {key: composed.defaults[key] for key in PER_COMMAND}
    config = check("train", overlaid(before | own, given))
    after = by_key(config.model_dump())
    _refuse_changes(before, {key: after.get(key) for key in [*after, *by_key(before)] if key not in INCIDENTAL}, folder)
    _mention_edits(folder / CONFIG, stored, given)
    return config


def _identities(composed: Composed, stored: Tree) -> dict[str, Any]:
    """What the user's choices of agent, env, algorithm and experiment say about the run."""
    settings = composed.settings
    keys = [key for group in IDENTITIES if group in composed.chosen for key in IDENTITIES[group]]
    keys += [f"{group}.{TARGET}" for group in IDENTITIES if TARGET in section(composed.given, group)]
    asked = {key: value for key, value in by_key(settings).items() if key in keys and value not in (None, MISSING)}
    # The values in a user's own experiment are compared one by one, so a run without a label needs none.
    if "experiment" in composed.chosen and (stored["preset"] or composed.has_one_of_our_experiments):
        asked["preset"] = settings["preset"]
    return asked


def _refuse_changes(stored: Tree, asked: dict[str, Any], folder: Path) -> None:
    held = by_key(stored)
    if changes := [
        f"{key} is {held.get(key)}, not {value}"
        for key, value in sorted(asked.items())
        if _differ(held.get(key), value)
    ]:
        raise UserError(
            f"{folder} holds a run in which {'; '.join(changes)}. "
            "Leave that out to go on with the run, or choose another run_dir."
        )


def _differ(first: Any, second: Any) -> bool:
    return first != second and repr(first) != repr(second)  # NaN equals nothing


def refuse_destinations(listeners: Tree, folder: Path) -> None:
    """Stored text could tell a logger or a callback where to send data or to write, so the user must give it again.

    A plain word, such as the name of a metric, is no place.
    """
    for key, entries in listeners.items():
        settings = [{**entry, TARGET: None} for entry in entries if isinstance(entry, dict)]
        if any(_could_be_a_place(value, key == "loggers") for each in settings for value in each.values()):
            typed = re.sub(r'"(\w+)":', r"\1:", json.dumps(entries, separators=(",", ":")))
            raise UserError(
                f"{folder} has {key} with settings that may say where to write or send data, which hold only if "
                f"you give them. Add {shlex.quote(f'{key}={typed}')} if they are yours, or else '{key}=[]'."
            )


def _could_be_a_place(value: Any, any_text: bool) -> bool:
    if isinstance(value, dict | list | tuple):
        return any(_could_be_a_place(item, any_text) for item in (value.items() if isinstance(value, dict) else value))
    return isinstance(value, str) and (any_text or not re.fullmatch(r"[\w -]*", value))


def _mention_edits(record: Path, stored: Tree, given: Tree) -> None:
    with suppress(OSError, ValueError, yaml.YAMLError):
        if isinstance(written := yaml.safe_load(record.read_bytes()), dict):
            held, typed = flattened(yaml.safe_load(yaml.safe_dump(stored))), flattened(given)
            edits = [
                f"{key}={value}"
                for key, value in flattened(written).items()
                if key in held and _differ(value, held[key]) and key not in (*PER_COMMAND, *typed)
            ]
            if edits:
                say(
                    f"{record} has {' '.join(edits)}, which the run does not use: that file is only a record. "
                    "To change a setting, type it on the command line."
                )
