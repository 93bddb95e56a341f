"""A command's `--help` and `--cfg job`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from fun.errors import UserError
from fun.settings.files import File
from fun.settings.mistakes import explaining_mistakes
from fun.settings.overrides import GROUPS, override_key, parse, tidy
from fun.settings.request import Request
from fun.settings.trees import Tree

# A file's package line and its defaults list say how it is put together, not what can be typed.
PLUMBING = re.compile(r"^# @package.*\n|^(#.*\n)*defaults:.*\n( .*\n)*\n?", re.MULTILINE)


def describe(request: Request) -> str:
    """The command's config files, whose comments explain the settings."""
    with explaining_mistakes(request.command):
        groups = [word for word in request.overrides if override_key(word) in GROUPS]
        choices = [word for word in groups if not parse(tidy(word)).is_sweep_override()]
    files = replace(request, overrides=choices).composed.files
    parts = [
        _heading(file, request) + text for file in sorted(files, key=lambda f: not f.is_ours) if (text := _text(file))
    ]
    if request.command == "train" and not any(file.chosen_as == "experiment" for file in files):
        parts.append(f"== experiment=null (choices: {', '.join(request.search.choices('experiment'))}) ==\n")
    return "\n".join(
        [
            f"usage: fun {request.command} [key=value ...]\n",
            *parts,
            "Settings of a group are typed with its name, as in env.num_envs=32. Where one is listed twice, the later "
            "value holds.\n`--cfg job` prints the values in force.",
        ]
    )


def _text(file: File) -> str:
    path = Path(file.folder, f"{file.name.removesuffix('.yaml')}.yaml")
    return PLUMBING.sub("", path.read_text()) if file.settings and path.is_file() else ""


def _heading(file: File, request: Request) -> str:
    if group := file.chosen_as:
        return f"== {file.name.replace('/', '=')} (choices: {', '.join(request.search.choices(group))}) ==\n"
    return "" if file.name == request.command else f"== {file.name} ==\n"


def settings_in_force(request: Request, package: str | None) -> str:
    """What the command would run with, as YAML: all of it, or the part that `package` names."""
    shown: Any = _training_settings(request) if request.command == "train" else request.composed.settings
    for name in package.split(".") if package and package != "_global_" else ():
        if not isinstance(shown, dict) or name not in shown:
            raise UserError(f"Unknown setting {package}.")
        shown = shown[name]
    return yaml.safe_dump(shown, sort_keys=False).removesuffix("...\n").rstrip()


def _training_settings(request: Request) -> Tree:
    from fun.training.resolve import resolve, stored_settings

    return resolve(request, stored_settings(request.run_dir)).model_dump()
