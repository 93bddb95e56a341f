"""One job of a command, from the request to its summary and exit status."""

import shlex
from pkgutil import resolve_name
from typing import Any

from fun.errors import Interrupted, RunError
from fun.settings.commands import COMMANDS
from fun.settings.compose import config_for
from fun.settings.overrides import override_key
from fun.settings.request import Request
from fun.system.console import report
from fun.system.signals import SIGNALS


def run_job(request: Request, parallel_jobs: int = 1, started: float | None = None) -> dict[str, Any]:
    if request.command == "train":
        return _train(request, parallel_jobs, started)
    config = config_for(request)
    if not report(summary := resolve_name(COMMANDS[request.command].runner)(config)):
        raise RunError("The result is lost, as the standard output takes nothing.")
    if summary.get("passed") is False:
        raise RunError("A claim failed.")
    return summary


def _train(request: Request, parallel_jobs: int, started: float | None) -> dict[str, Any]:
    SIGNALS.listen()
    request.composed  # noqa: B018 (a mistyped override is refused before torch is imported)
    from fun.system.ranks import Ranks

    if SIGNALS.stop_signal and Ranks().count == 1:
        SIGNALS.requeue_if_preempted()
        raise Interrupted(f"Stopped by {SIGNALS.stop_signal.name} before the first step.")
    summary = resolve_name(COMMANDS["train"].runner)(request, parallel_jobs, started)
    if Ranks().leads:
        report(summary)
    if not summary["finished"]:
        SIGNALS.requeue_if_preempted()
        # A run does not take the destinations of these from its folder.
        listeners = [word for word in request.overrides if override_key(word) in ("loggers", "callbacks")]
        again = shlex.join(["fun", "train", f"run_dir={summary['run_dir']}", *listeners])
        raise Interrupted(f"Stopped and saved at step {summary['steps']:,}. To go on: {again}")
    return summary
