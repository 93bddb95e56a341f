"""Weights & Biases. The server, team and project come from its own environment variables and login."""

import os
from collections.abc import Mapping
from tempfile import TemporaryDirectory
from typing import Any

from fun.runs.loggers import Logger, RunInfo, image_file, import_extra


class WeightsAndBiases(Logger):
    def __init__(self) -> None:
        self._wandb = import_extra("wandb")

    def start(self, run: RunInfo) -> None:
        # Its files stay out of the run folder, as it reads its server's address from a file among them.
        self._run = self._wandb.init(
            project=os.environ.get("WANDB_PROJECT", "fun"),
            id=run.id,
            name=os.environ.get("WANDB_NAME", run.folder.name),
            resume="allow",
            reinit="create_new",  # beside any run of the caller's own
            settings=self._wandb.Settings(console="off"),
        )
        self._run.config.update(run.settings, allow_val_change=True)
        self._first_new_step = self._run.step

    def scalars(self, values: Mapping[str, Any], step: int) -> None:
        if step >= self._first_new_step:  # it cannot take back what was logged after the checkpoint
            self._run.log(dict(values), step=step)

    def image(self, tag: str, encoded: bytes, step: int) -> None:
        with TemporaryDirectory() as scratch:
            path = image_file(scratch, encoded, step)
            media = (
                self._wandb.Video(str(path), format="gif") if path.suffix == ".gif" else self._wandb.Image(str(path))
            )
            self.scalars({tag: media}, step)

    def close(self, summary: dict[str, Any] | None) -> None:
        try:
            self._run.summary.update(summary or {})
        finally:
            self._run.finish(exit_code=int(summary is None))
