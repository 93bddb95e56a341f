"""The ways in which a command ends early. The command line shows each as one message."""

import difflib
from collections.abc import Iterable


class FunError(Exception):
    exit_status = 1


class UserError(FunError):
    """A mistake in what the user asked for."""

    exit_status = 2


class RunError(FunError):
    """A valid run could not go on: a full disk, a crashed env, a diverged loss."""


class Interrupted(FunError):
    """A signal stopped the run, and it was saved."""

    exit_status = 75  # EX_TEMPFAIL: tells a scheduler to run the job again


def near_matches(typed: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about an unknown name; empty if nothing is close."""
    matches = difflib.get_close_matches(typed, list(known), n=3)
    return f" Did you mean {' or '.join(matches)}?" if matches else ""
