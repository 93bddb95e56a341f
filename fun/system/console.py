"""Progress goes to standard error, and a command's result to standard output."""

import json
import sys
from contextlib import suppress
from typing import Any

from tqdm import tqdm


def say(message: str) -> None:
    # Ctrl-C also ends a `tee` behind us, and the run must still be saved.
    with suppress(BrokenPipeError):
        tqdm.write(message, file=sys.stderr)


def report(summary: dict[str, Any]) -> None:
    print(json.dumps(summary), flush=True)
