"""What a user asks of a command."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Request(NamedTuple):
    config: Any
    given: Sequence[str]

    @property
    def run_dir(self) -> str | None:
        return self.config.run_dir
