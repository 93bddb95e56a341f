"""The standard streams, which may be closed or lead nowhere."""

import os
import sys

from fun.errors import RunError


def open_closed_streams() -> None:
    """Or the next file that is opened would get a stream's number, and with it whatever a library prints."""
    while (number := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(number, True)
        name = ("stdin", "stdout", "stderr")[number]
        setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))
    os.close(number)


def show(text: str) -> None:
    """Prints text that is all that was asked for."""
    try:
        print(text, flush=True)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        if not isinstance(error, BrokenPipeError):  # `| head` is no error
            raise RunError(f"Cannot write to the standard output: {error.strerror}.") from error
