"""The `fun` command: picks the subcommand, and turns its errors into one message and an exit status."""

import os
import signal
import sys
import time

from fun.cli.output import show
from fun.errors import FunError, Interrupted, UserError, near_matches
from fun.settings.commands import COMMANDS
from fun.system.console import fill_closed_descriptors, say

STARTED = time.monotonic()


def usage() -> str:
    commands = "".join(f"  {name:9}{command.purpose}\n" for name, command in COMMANDS.items())
    return f"usage: fun COMMAND [key=value ...]\n\n{commands}\n`fun COMMAND --help` lists a command's settings."


def main() -> None:
    fill_closed_descriptors()
    command, *arguments = sys.argv[1:] or ["--help"]
    # Until a run has something to save. A container's first process ignores a signal that has no handler.
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(Interrupted.exit_status))
    try:
        if command in ("-h", "--help"):
            show(usage())
        elif command.lower() in COMMANDS:
            from fun.cli.launch import launch

            launch(command.lower(), arguments, STARTED)
        else:
            raise UserError(f"Unknown command {command}.{near_matches(command, COMMANDS)} `fun --help` lists them.")
    except FunError as error:
        if os.environ.get("FUN_TRACEBACK"):
            raise
        say(f"fun: {error}")
        sys.exit(error.exit_status)
