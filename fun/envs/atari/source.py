"""The settings of an Atari game."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Self

import numpy as np
from gymnasium.spaces import Discrete
from pydantic import AfterValidator, Field, model_validator

from fun.envs.atari.emulators import Emulators, load_game
from fun.envs.atari.names import read_name, rom_name
from fun.envs.atari.scores import RANDOM_AND_HUMAN
from fun.envs.atari.stepper import Stepper
from fun.envs.cameras import Camera
from fun.envs.interface import Envs, Step
from fun.envs.source import EnvSource
from fun.envs.spaces import Spaces, image
from fun.envs.workers import Sliced
from fun.settings.schema import Fraction

HERTZ = 60
Pixels = Annotated[int, Field(ge=20, le=420)]

specimen = cache(load_game)  # an emulator that is only asked about its game


class Atari(EnvSource):
    game: Annotated[str, AfterValidator(rom_name)]
    colour: bool
    height: Pixels
    width: Pixels
    frame_stack: Annotated[int, Field(ge=1, le=64)]
    frame_skip: Annotated[int, Field(ge=1, le=1000)]
    noop_max: Annotated[int, Field(ge=0, le=1000)]
    sticky_actions: Fraction
    max_frames: Annotated[int, Field(ge=1, lt=2**31)]
    full_action_space: bool = False
    mode: int | None = None
    difficulty: int | None = None
    life_ends_return: bool = True

    @classmethod
    def implied(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        with suppress(KeyError, ValueError):  # a bad name is reported when `game` is checked
            return read_name(str(given["game"]))[1]
        return {}

    @model_validator(mode="after")
    def _offered_by_the_game(self) -> Self:
        for name, listing in (("mode", "getAvailableModes"), ("difficulty", "getAvailableDifficulties")):
            wanted = getattr(self, name)
            if wanted is not None and wanted not in (offered := getattr(specimen(self.game), listing)()):
                raise ValueError(f"{self.game} has no {name} {wanted}, only {', '.join(map(str, offered))}")
        return self

    def protocol(self) -> dict[str, Any]:
        # A setting that has a default is named only where it departs from it, as in runs from before it existed.
        settings = self.model_dump(exclude={*EnvSource.model_fields, "life_ends_return"}, exclude_defaults=True)
        return {"name": self.name, **settings}

    @property
    def channels(self) -> int:
        return self.frame_stack * (3 if self.colour else 1)

    @property
    def has_few_starts(self) -> bool:
        return True

    @property
    def label(self) -> str:
        return self.game

    def bytes_per_env(self) -> int:
        return 1_000_000

    def spaces(self) -> Spaces:
        game = specimen(self.game)
        actions = game.getLegalActionSet() if self.full_action_space else game.getMinimalActionSet()
        return Spaces(image((self.height, self.width, self.channels)), Discrete(len(actions)))

    def make(self, count: int, threads: int = 1) -> Envs:
        if self.mode is None and self.difficulty is None:
            return Stepper(self, count, threads)
        # A single emulator holds the GIL.
        slices = min(count, threads)
        return Sliced(lambda _: Emulators(self), count, slices, one_here=True) if slices > 1 else Emulators(self)

    def camera(self, count: int, threads: int = 1) -> Camera:
        return AtariCamera(self, count, threads)

    @property
    def frames_per_step(self) -> int:
        return self.frame_skip

    @property
    def steps_per_second(self) -> int:
        return max(1, round(HERTZ / self.frame_skip))

    @property
    def longest_episode(self) -> int:
        return -(-self.max_frames // self.frame_skip)

    def human_normalised(self, score: float) -> float | None:
        if self.game not in RANDOM_AND_HUMAN or not self._is_the_usual_game():
            return None
        random, human = RANDOM_AND_HUMAN[self.game]
        return (score - random) / (human - random)

    def _is_the_usual_game(self) -> bool:
        """The reference scores are for the first mode and difficulty."""
        return not self.difficulty and (self.mode is None or self.mode == specimen(self.game).getAvailableModes()[0])


class AtariCamera(Camera):
    """The stepper cannot render, so a twin in colour and at full size gets the same seeds and actions."""

    def __init__(self, config: Atari, count: int, threads: int) -> None:
        super().__init__(config.make(count, threads))
        height, width = specimen(config.game).getScreenDims()
        full = config.model_copy(update={"colour": True, "height": height, "width": width, "frame_stack": 1})
        self.twin = full.make(count, threads)

    def look(self) -> np.ndarray:
        return self.screens

    def reset(self, seeds: np.ndarray) -> np.ndarray:
        self.screens = self.twin.reset(seeds)
        return super().reset(seeds)

    def send(self, actions: np.ndarray) -> None:
        super().send(actions)
        self.twin.send(actions)

    def receive(self) -> Step:
        self.screens = self.twin.receive().observation
        return super().receive()

    def close(self) -> None:
        self.twin.close()
        super().close()
