"""All of a run's loggers as one, which never raises once it is built."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from time import monotonic
from typing import Any

from fun.errors import UserError
from fun.runs.loggers import Logger, RunInfo
from fun.settings.parts import Plugin
from fun.system.console import described, say

# A logger that fails slowly, as when its server is down, rests for this many times as long as the failure took.
REST_FACTOR = 10


class _Guard:
    def __init__(self, name: str, logger: Logger) -> None:
        self.name, self.logger = name, logger
        self.rests_until, self._has_failed = 0.0, False

    def call(self, method: str, *arguments: Any) -> bool:
        """Whether it worked."""
        began = monotonic()
        try:
            getattr(self.logger, method)(*deepcopy(arguments))
        except Exception as error:
            self.rests_until = monotonic() + REST_FACTOR * took if (took := monotonic() - began) > 1 else 0
            if not self._has_failed:
                say(f"The logger {self.name} failed in {method}, with {described(error)}. Training is not affected.")
            self._has_failed = True
            return False
        return True


class GuardedLoggers(Logger):
    def __init__(self, plugins: Sequence[Plugin]) -> None:
        self._built: list[_Guard] = []
        self._started: list[_Guard] = []
        for index, plugin in enumerate(plugins):
            if plugin in plugins[:index]:
                continue
            name = plugin.target.path
            try:
                self._built.append(_Guard(name, plugin.build()))
            except UserError:
                raise
            except ImportError as error:
                raise UserError(f"The logger {name} needs a package that is missing: {error}.") from error
            except Exception as error:
                say(f"The logger {name} could not be made, with {described(error)}. Training goes on without it.")

    def start(self, run: RunInfo) -> None:
        self._started = [guard for guard in self._built if guard.call("start", run)]

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        self._send("scalars", {str(tag): float(value) for tag, value in values.items()}, step)

    def image(self, tag: str, encoded: bytes, step: int) -> None:
        self._send("image", tag, encoded, step)

    def close(self, summary: dict[str, Any] | None) -> None:
        for guard in self._started:
            guard.call("close", summary)

    def _send(self, method: str, *arguments: Any) -> None:
        for guard in self._started:
            if monotonic() >= guard.rests_until:
                guard.call(method, *arguments)
