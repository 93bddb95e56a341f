"""Text that is all that a command was asked for, such as its help."""

from fun.errors import RunError
from fun.system.console import lost_output_ignored


def show(text: str) -> None:
    try:
        print(text, flush=True)
    except OSError as error:
        with lost_output_ignored():  # so that the exit does not fail at it once more
            if not isinstance(error, BrokenPipeError):  # `| head` is no error
                raise RunError(f"Cannot write to the standard output: {error.strerror}.") from error
