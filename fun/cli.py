"""The `fun` command: picks the subcommand, and turns its errors into one message and an exit status."""

import os
import sys
import time

from fun.errors import FunError, UserError, near_matches

STARTED = time.monotonic()

COMMANDS = {
    "train": "train an agent, or go on with a run",
    "tabular": "check the theory of feudal hierarchies against exact answers",
}


def usage() -> str:
    commands = "".join(f"  {name:9}{purpose}\n" for name, purpose in COMMANDS.items())
    return f"usage: fun COMMAND [key=value ...]\n\n{commands}\n`fun COMMAND --help` lists a command's settings."


def main() -> None:
    command, *arguments = sys.argv[1:] or ["--help"]
    try:
        if command in ("-h", "--help"):
            print(usage())
        elif command.lower() in COMMANDS:
            from fun.launch import launch

            launch(command.lower(), arguments, STARTED)
        else:
            raise UserError(f"Unknown command {command}.{near_matches(command, COMMANDS)} `fun --help` lists them.")
    except FunError as error:
        if os.environ.get("FUN_TRACEBACK"):
            raise
        print(f"fun: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except KeyboardInterrupt:
        sys.exit(130)
