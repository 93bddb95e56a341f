"""Reads a command's arguments, and runs it as one job or as a sweep, or shows its settings."""

import os
import sys
from argparse import ArgumentParser, Namespace
from typing import NoReturn
from unittest.mock import patch

import hydra
from hydra._internal.utils import get_args_parser
from hydra.core.utils import setup_globals

from fun.cli.job import run_job
from fun.cli.output import show
from fun.cli.usage import describe, settings_in_force
from fun.errors import UserError
from fun.settings.files import CONFIGS, Search
from fun.settings.mistakes import explaining_mistakes
from fun.settings.overrides import tidy
from fun.settings.request import Request

# argparse refuses the help of one of Hydra 1.3's flags, which is not a string.
allowing_lazy_help = patch.object(ArgumentParser, "_check_help", lambda *_: None)


def launch(command: str, arguments: list[str], started: float) -> None:
    flags = _read(arguments)
    setup_globals()  # Hydra's own resolvers, such as ${now:%H}
    request = Request(flags.overrides, {}, command, Search(flags.config_dir, flags.config_name, flags.config_path))
    if flags.help:
        show(describe(request))
    elif flags.cfg == "job":
        show(settings_in_force(request, flags.package))
    elif flags.cfg or flags.info or flags.hydra_help or flags.shell_completion:
        _ask_hydra(command, arguments)
    elif flags.multirun:
        from fun.cli.sweeps import sweep

        sweep(request)
    else:
        run_job(request, started=started)


@allowing_lazy_help
def _read(arguments: list[str]) -> Namespace:
    """Hydra's own flags, before, between or after the overrides."""

    def refuse(message: str) -> NoReturn:
        raise UserError(f"{message}.")

    parser = get_args_parser()
    parser.allow_abbrev, parser.error = False, refuse  # type: ignore[method-assign]
    for at, word in enumerate(arguments):
        flag, _, value = word.partition("=")
        if word.startswith("-") and (flag not in parser._option_string_actions or flag == "--run"):
            following = next((other for other in arguments[at + 1 : at + 2] if "=" not in other), "true")
            setting = f"{flag.lstrip('-').replace('-', '_')}={value or following}"
            raise UserError(f"Unknown option {flag}. Settings are typed as key=value, as in {setting}")
    return parser.parse_intermixed_args(arguments)


@allowing_lazy_help
def _ask_hydra(command: str, arguments: list[str]) -> None:
    os.environ["HYDRA_FULL_ERROR"] = "1"  # or Hydra prints errors its own way, and exits with 1
    sys.argv = [f"fun {command}", *map(tidy, arguments)]
    with explaining_mistakes(command):
        hydra.main(str(CONFIGS), command, version_base="1.3")(print)()
