"""Progress goes to standard error, and a command's result to standard output. Losing either ends nothing."""

import json
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any

from tqdm import tqdm

# tqdm's own lock works between processes, and so starts one more to look after it.
tqdm.set_lock(threading.RLock())


def say(message: str) -> None:
    with lost_output_ignored():
        tqdm.write(message, file=sys.stderr)


def report(summary: dict[str, Any]) -> bool:
    """Whether it could be printed."""
    try:
        print(json.dumps(summary), flush=True)
    except OSError as error:
        say(f"Cannot print the result: {error.strerror}.")
        return False
    return sys.stdout is not None


def described(error: BaseException) -> str:
    """Someone else's error, for the middle of a one-line message."""
    return f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}".rstrip(".: ")


class _Lossy:
    """A stream that drops what it cannot write. Python has None for one that was closed from the start."""

    def __init__(self, stream: Any) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def __eq__(self, other: object) -> bool:
        # tqdm clears the bars whose stream equals the one that it writes to.
        return self._stream == other

    def __hash__(self) -> int:
        return hash(self._stream)

    def write(self, text: str) -> int:
        with suppress(OSError, AttributeError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError, AttributeError):
            self._stream.flush()

    def isatty(self) -> bool:
        return self._stream is not None and self._stream.isatty()


@contextmanager
def lost_output_ignored() -> Iterator[None]:
    """A closed terminal or pipe, or a full disk, then fails no `print`, not even one in a user's env."""
    try:
        with redirect_stdout(_Lossy(sys.stdout)), redirect_stderr(_Lossy(sys.stderr)):
            yield
    finally:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            try:
                stream.flush()
            except OSError:
                # Python would try again on leaving, and then exit with status 120.
                with open(os.devnull, "w") as nowhere:  # noqa: PTH123
                    os.dup2(nowhere.fileno(), stream.fileno())


def fill_closed_descriptors() -> None:
    """Otherwise the next file to be opened takes the place of a closed stream, and gets what libraries print."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
