"""Atari, through ale-py's threaded C++ stepper."""

from typing import Annotated

import numpy as np
from ale_py import ALEInterface, LoggerMode, roms
from ale_py.vector_env import AtariVectorEnv
from gymnasium.spaces import Discrete
from gymnasium.vector import AutoresetMode
from pydantic import AfterValidator, Field

from fun.envs.atari_names import rom_name
from fun.envs.atari_scores import RANDOM_AND_HUMAN
from fun.envs.cameras import Camera
from fun.envs.interface import Envs, Step
from fun.envs.source import EnvSource
from fun.envs.spaces import Spaces, image
from fun.settings.schema import Fraction

ALEInterface.setLoggerMode(LoggerMode.Error)

HERTZ = 60
Pixels = Annotated[int, Field(ge=20, le=420)]


def load_game(game: str) -> ALEInterface:
    """A single emulator, to ask about the game before a batch is built."""
    emulator = ALEInterface()
    emulator.loadROM(str(roms.get_rom_path(game)))
    return emulator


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

    @property
    def label(self) -> str:
        return self.game

    def bytes_per_env(self) -> int:
        return 1_000_000

    def spaces(self) -> Spaces:
        channels = self.frame_stack * (3 if self.colour else 1)
        actions = len(load_game(self.game).getMinimalActionSet())
        return Spaces(image((self.height, self.width, channels)), Discrete(actions))

    def make(self, count: int, threads: int = 1) -> Envs:
        return AtariEnvs(self, count, threads)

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
        return self.max_frames

    def human_normalised(self, score: float) -> float | None:
        if self.game not in RANDOM_AND_HUMAN:
            return None
        random, human = RANDOM_AND_HUMAN[self.game]
        return (score - random) / (human - random)


def _channels_last(frames: np.ndarray) -> np.ndarray:
    """[B, stack, H, W] or [B, stack, H, W, 3] as [B, H, W, channels]; for grey frames, only a view."""
    moved = np.moveaxis(frames, 1, 3)
    return moved.reshape(*moved.shape[:3], -1)


class AtariEnvs(Envs):
    def __init__(self, config: Atari, count: int, threads: int) -> None:
        self._games = AtariVectorEnv(
            config.game,
            count,
            num_threads=min(threads, count),
            autoreset_mode=AutoresetMode.SAME_STEP,
            img_height=config.height,
            img_width=config.width,
            grayscale=not config.colour,
            stack_num=config.frame_stack,
            frameskip=config.frame_skip,
            maxpool=config.frame_skip > 1,
            noop_max=config.noop_max,
            repeat_action_probability=config.sticky_actions,
            max_num_frames_per_episode=config.max_frames,
            reward_clipping=False,
            episodic_life=False,
        )
        self._actions = int(self._games.single_action_space.n)  # type: ignore[attr-defined]
        self._lives = np.zeros(count, np.int32)
        self._running = False

    def reset(self, seeds: np.ndarray) -> np.ndarray:
        frames: np.ndarray
        frames, info = self._games.reset(seed=seeds)
        self._lives = info["lives"]
        return _channels_last(frames)

    # ale-py hangs for ever on the mistakes that these two methods refuse.
    def send(self, actions: np.ndarray) -> None:
        if actions.min() < 0 or actions.max() >= self._actions:
            raise ValueError(f"actions must be from 0 to {self._actions - 1}")
        self._games.send(actions)
        self._running = True

    def receive(self) -> Step:
        if not self._running:
            raise RuntimeError("receive() needs a send() before it")
        self._running = False
        frames, reward, terminated, truncated, info = self._games.recv()
        ended = terminated | truncated
        # After an ending, `lives` is the new game's.
        life_lost = (info["lives"] < self._lives) & ~ended
        self._lives = info["lives"]
        final = _channels_last(info["final_obs"][ended]) if ended.any() else None
        return Step(_channels_last(frames), reward, terminated, truncated, life_lost, final)

    def close(self) -> None:
        if self._running:
            self.receive()


class AtariCamera(Camera):
    """The stepper cannot render, so a twin in colour and at full size gets the same seeds and actions."""

    def __init__(self, config: Atari, count: int, threads: int) -> None:
        super().__init__(config.make(count, threads))
        height, width = load_game(config.game).getScreenDims()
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
