"""Event files in the run folder."""

from collections.abc import Mapping
from typing import Any

import yaml

from fun.runs.events import EventWriter, drop_points_after
from fun.runs.loggers import Logger, RunInfo


class TensorBoard(Logger):
    def start(self, run: RunInfo) -> None:
        drop_points_after(run.folder, run.steps)
        self._events = EventWriter(run.folder, purge_from_step=run.steps + 1)
        self._events.text("config", yaml.safe_dump(run.settings, sort_keys=False), run.steps)

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        self._events.scalars(values, step)

    def image(self, tag: str, encoded: bytes, step: int) -> None:
        self._events.image(tag, encoded, step)

    def close(self, summary: dict[str, Any] | None) -> None:
        self._events.close()
