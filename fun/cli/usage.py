"""A command's `--help`."""

import re
from pathlib import Path
from string import Template

from fun.settings.compose import CONFIGS, tidy


def describe(command: str, overrides: list[str]) -> str:
    """The command's config files, whose comments explain the settings."""
    chosen = dict(tidy(override).partition("=")[::2] for override in overrides)

    def show(path: Path) -> str:
        text = path.read_text()
        defaults, body = re.match(r"(?:#.*\n)*(?:defaults:\n((?:  .*\n)*))?\n*((?s:.*))", text).groups("")  # type: ignore[union-attr]
        shared = [show(CONFIGS / f"{name}.yaml") for name in re.findall(r"- /(shared/\w+)", defaults)]
        shared += [show(path.with_stem(name)) for name in re.findall(r"- ([a-z]+)\n", defaults) if name != "common"]
        for optional, group, default in re.findall(r"- (optional )?(\S+): (\S+)", defaults):
            names = sorted(file.stem for file in (CONFIGS / group).glob("*.yaml"))
            if chosen.get(group) not in names:
                chosen[group] = Template(default).substitute(chosen)
            choice = chosen[group]
            if not optional:
                body += f"\n== {group}={choice} (choices: {', '.join(names)}) ==\n"
            elif choice in names:
                body += f"\n== {choice}, in place of the values above ==\n"
            body += show(CONFIGS / group / f"{choice}.yaml") if choice in names else ""
        return "-- and, unless set above --\n".join([body, *shared])

    return (
        f"usage: fun {command} [key=value ...]\n\n{show(CONFIGS / f'{command}.yaml')}\n"
        "Settings of a group are typed with its name, as in env.num_envs=32. `--cfg job` prints the values in force."
    )
