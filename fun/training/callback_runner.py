"""Builds a run's callbacks, and calls them on the leader while the other ranks wait."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pkgutil import resolve_name
from typing import Any, NamedTuple

from fun.errors import FunError, RunError, UserError
from fun.runs.checkpoints import can_hold
from fun.system.console import described, say
from fun.system.ranks import Ranks
from fun.system.signals import SIGNALS
from fun.training.callbacks import Callback, Update
from fun.training.config import TrainConfig

# Settings that are short for a callback, which is given their value as `every`.
PERIODIC = {"eval_every": "fun.analysis.monitor.Evaluation", "clip_every": "fun.analysis.monitor.Clips"}


class Verdict(NamedTuple):
    stopped_by: str | None = None
    error: RunError | None = None


class _Cancelled(BaseException):
    """Not an Exception, so that a callback's own handlers let it pass."""


class CallbackRunner:
    """Every rank has one, and only the leader's holds the callbacks."""

    def __init__(self, config: TrainConfig, ranks: Ranks) -> None:
        makers: list[tuple[str, Callable[[], Callback]]] = [
            (path, partial(_periodic, path, every)) for key, path in PERIODIC.items() if (every := getattr(config, key))
        ]
        makers += [(plugin.target.path, plugin.build) for plugin in config.callbacks]
        self._ranks, self._has_any = ranks, bool(makers)
        self._callbacks: list[tuple[str, Callback]] = []
        self._unsaved: set[str] = set()
        ranks.from_leader(lambda: self._build(makers))

    def _build(self, makers: list[tuple[str, Callable[[], Callback]]]) -> None:
        for name, make in makers:
            try:
                self._callbacks.append((name, make()))
            except Exception as error:
                raise UserError(f"Cannot make the callback {name}: {described(error)}.") from error

    def after_update(self, make_update: Callable[..., Update]) -> Verdict:
        """For the leader. `make_update` takes `stop` and `keep_alive`."""
        verdict = self._call_all(make_update)
        if self._has_any:
            self._exchange(verdict)
        return verdict

    def wait_for_leader(self) -> Verdict:
        """For the other ranks, meanwhile."""
        verdict = None if self._has_any else Verdict()
        while verdict is None:
            verdict, _ = self._exchange(None)
        return verdict

    def _exchange(self, verdict: Verdict | None) -> tuple[Verdict | None, bool]:
        """The leader's verdict, which is None while it is busy, and whether any rank was told to stop."""
        verdicts, signalled = zip(*self._ranks.gather((verdict, bool(SIGNALS.stop_signal))), strict=True)
        return verdicts[self._ranks.leader], any(signalled)

    def _keep_alive(self) -> None:
        if self._exchange(None)[1]:
            raise _Cancelled

    def _call_all(self, make_update: Callable[..., Update]) -> Verdict:
        stoppers: list[str] = []
        for name, callback in self._callbacks:
            try:
                with suppress(_Cancelled):
                    callback.after_update(make_update(stop=partial(stoppers.append, name), keep_alive=self._keep_alive))
            except Exception as cause:
                if isinstance(cause, RunError) and SIGNALS.explain_a_crash():
                    continue
                reason = str(cause).rstrip(".") if isinstance(cause, FunError) else described(cause)
                error = RunError(f"The callback {name} failed: {reason}. The run was saved, and can go on.")
                error.__cause__ = cause
                return Verdict(error=error)
        return Verdict(stopped_by=next(iter(stoppers), None))

    def state_dict(self) -> list[tuple[str, dict[str, Any]]]:
        states = []
        for name, callback in self._callbacks:
            try:
                if (state := callback.state_dict()) and not can_hold(state):
                    raise TypeError("it may hold only tensors, Python's numbers and text, lists and dicts")
            except Exception as error:
                if name not in self._unsaved:
                    say(f"The state_dict of the callback {name} is not saved. {described(error)}.")
                self._unsaved.add(name)
                state = {}
            states.append((name, state))
        return states

    def load_state_dict(self, saved: list[tuple[str, dict[str, Any]]]) -> None:
        """By name, as a resumed run may have other callbacks."""
        left = list(saved)
        for name, callback in self._callbacks:
            names = [stored for stored, _ in left]
            if name in names and (state := left.pop(names.index(name))[1]):
                try:
                    callback.load_state_dict(state)
                except Exception as error:
                    raise UserError(f"The callback {name} cannot load its state: {described(error)}.") from error


def _periodic(path: str, every: int) -> Callback:
    return resolve_name(path)(every=every)
