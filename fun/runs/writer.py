"""Writes a training run's files as the run goes."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from fun.errors import UserError
from fun.runs import checkpoints
from fun.runs.checkpoints import BEST, Checkpoint
from fun.runs.episodes import EPISODES, EpisodeRow, EpisodeWriter, cut_episodes
from fun.runs.folder import LockedFolder
from fun.runs.score import replaces_best
from fun.runs.stored import CHECKPOINTS, CONFIG, SUMMARY, read_checkpoint_record
from fun.system.console import say
from fun.system.files import DRAFT_PREFIX, write_atomically

CONFIG_HEADER = "# A record of the run's settings. Editing it changes nothing: they are read from the checkpoint.\n"


class RunWriter:
    def __init__(self, folder: LockedFolder) -> None:
        self.folder, self._episodes = folder, EpisodeWriter()

    def go_back_to(self, steps: int) -> None:
        """Drops what was written after the checkpoint at `steps`, as it will be done again."""

        def cut(path: Path) -> None:
            cut_episodes(path / EPISODES, steps)
            for draft in [*path.glob(f"{DRAFT_PREFIX}*"), *(path / CHECKPOINTS).glob(f"{DRAFT_PREFIX}*")]:
                draft.unlink()

        self.folder.write(cut)

    def add_episodes(self, episodes: Sequence[EpisodeRow]) -> None:
        try:
            self.folder.write(lambda path: self._episodes.append(path / EPISODES, episodes))
        except UserError as error:
            aside = self.folder.write(lambda path: (path / EPISODES).rename(path / f"episodes.{episodes[0].step}.csv"))
            say(f"{error} It is kept as {aside.name}, and later episodes go to a new file.")
            self.folder.write(lambda path: self._episodes.append(path / EPISODES, episodes))

    def save(self, checkpoint: Checkpoint, may_be_best: bool) -> None:
        summary, settings = checkpoint["summary"], checkpoint["config"]

        def write(path: Path) -> None:
            self._episodes.sync(path / EPISODES)
            best = read_checkpoint_record(path / CHECKPOINTS / BEST)
            is_best = may_be_best and (not best or replaces_best(summary, best.summary, settings["env"]["num_envs"]))
            checkpoints.save(path, checkpoint, settings["keep_checkpoints"], is_best)

        self.folder.write(write)
        self.copy_settings(settings)
        self.copy_summary(summary)

    def copy_settings(self, settings: dict[str, Any]) -> None:
        self._update(CONFIG, CONFIG_HEADER + yaml.safe_dump(settings, sort_keys=False))

    def copy_summary(self, summary: dict[str, Any]) -> None:
        self._update(SUMMARY, json.dumps(summary, indent=2) + "\n")

    def _update(self, name: str, text: str) -> None:
        """Leaves the file alone if it already says this."""

        def write(path: Path) -> None:
            if not (path / name).exists() or (path / name).read_bytes() != text.encode():
                write_atomically(path / name, text.encode())

        self.folder.write(write)
