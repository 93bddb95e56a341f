"""A command's `--help`."""

import re
from pathlib import Path

from fun.hydra_config import (
    CONFIGS,
)


def describe(command: str, overrides: list[str]) -> str:
    """The command's config files, whose comments explain the settings."""
    chosen = dict(override.partition("=")[::2] for override in overrides)

    def show(path: Path) -> str:
        text = path.read_text()
        defaults, body = re.match(r"(?:#.*\n)*(?:defaults:\n((?:  .*\n)*))?\n*((?s:.*))", text).groups("")  # type: ignore[union-attr]
        shared = [show(CONFIGS / f"{name}.yaml") for name in re.findall(r"- /(shared/\w+)", defaults)]
        shared += [show(path.with_stem(name)) for name in re.findall(r"- ([a-z]+)\n", defaults) if name != "common"]
        for group, default in re.findall(r"- (\w+): (\w+)", defaults):
            names = sorted(file.stem for file in (CONFIGS / group).glob("*.yaml"))
            choice = chosen[group] if chosen.get(group) in names else default
            body += f"\n== {group}={choice} (choices: {', '.join(names)}) ==\n"
            body += show(CONFIGS / group / f"{choice}.yaml") if choice in names else ""
        return "-- and, unless set above --\n".join([body, *shared])

    return (
        f"usage: fun {command} [key=value ...]\n\n{show(CONFIGS / f'{command}.yaml')}\n"
        "Settings of a group are typed with its name, as in env.num_envs=32. `--cfg job` prints the values in force."
    )
