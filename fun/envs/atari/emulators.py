"""Single emulators behind the preprocessing of ale-py's stepper, which has no game modes or difficulties."""

from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
from ale_py import Action, ALEInterface, LoggerMode, roms

from fun.envs.interface import Envs, Step

if TYPE_CHECKING:
    from fun.envs.atari.source import Atari

ALEInterface.setLoggerMode(LoggerMode.Error)


def load_game(game: str, seed: int = 0, sticky_actions: float = 0) -> ALEInterface:
    emulator = ALEInterface()
    emulator.setInt("random_seed", seed)
    emulator.setFloat("repeat_action_probability", sticky_actions)
    emulator.loadROM(str(roms.get_rom_path(game)))
    return emulator


@cache
def _overlaps(new: int, old: int) -> tuple[np.ndarray, np.ndarray]:
    """For each new pixel, the few old ones that it covers, and their shares of it. Both are [few, new]."""
    edges, pixels = np.linspace(0, old, new + 1), np.arange(old)[:, None]
    shares = (np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)).clip(0) * new / old
    covered = np.argsort(-shares, 0)[: np.count_nonzero(shares, 0).max()]
    return covered, np.take_along_axis(shares, covered, 0).astype(np.float32)


def resized(screen: np.ndarray, height: int, width: int) -> np.ndarray:
    """[height, width, channels], as OpenCV's INTER_AREA shrinks it."""
    if screen.shape[:2] == (height, width):
        return screen
    if screen.shape[:2] == (2 * height, 2 * width):  # where OpenCV rounds halves up
        rows = screen[::2].astype(np.uint16) + screen[1::2]
        return ((rows[:, ::2] + rows[:, 1::2] + 2) >> 2).astype(np.uint8)
    for size in (height, width):
        covered, shares = _overlaps(size, len(screen))
        screen = (screen[covered] * shares[..., None, None]).sum(0).swapaxes(0, 1)
    return np.rint(screen).astype(np.uint8)


class Console:
    """One game. `frames` is its observation."""

    def __init__(self, config: Atari, seed: int) -> None:
        self.config, self.random = config, np.random.default_rng(seed)
        self.ale: Any = load_game(config.game, seed, config.sticky_actions)
        if config.mode is not None:
            self.ale.setMode(config.mode)
        if config.difficulty is not None:
            self.ale.setDifficulty(config.difficulty)
        self.actions = self.ale.getLegalActionSet() if config.full_action_space else self.ale.getMinimalActionSet()
        self.restart()

    def restart(self) -> None:
        config, fires = self.config, Action.FIRE in self.actions
        self.ale.reset_game()
        if fires:
            self.ale.act(Action.FIRE)
        for _ in range(self.random.integers(max(config.noop_max, 1)) - fires):
            self.ale.act(Action.NOOP)
            if self.ale.game_over():
                self.ale.reset_game()
        self.clock, self.screens = 0, [self._screen()] * 2  # the last frame of a step, and the one before it
        self.frames = np.zeros((config.height, config.width, config.channels), np.uint8)
        self._stack()

    def step(self, action: int) -> tuple[float, bool, bool, bool]:
        """The reward, and whether the game is over, is out of time, and goes on with a life less."""
        reward, lives = 0, self.ale.lives()
        for remaining in reversed(range(self.config.frame_skip)):
            reward += self.ale.act(self.actions[action])
            self.clock += 1
            over, late = self.ale.game_over(), self.clock >= self.config.max_frames
            if over or late:
                break
            if remaining < 2:
                self.screens[remaining] = self._screen()
        self._stack()
        return reward, over, late and not over, self.ale.lives() < lives and not (over or late)

    def _screen(self) -> np.ndarray:
        return self.ale.getScreenRGB() if self.config.colour else self.ale.getScreenGrayscale()[..., None]

    def _stack(self) -> None:
        if self.config.frame_skip > 1:
            self.screens[0] = np.maximum(*self.screens)
        frame = resized(self.screens[0], self.config.height, self.config.width)
        self.frames = np.concatenate([self.frames[..., frame.shape[2] :], frame], 2)


class Emulators(Envs):
    def __init__(self, config: Atari) -> None:
        self._config = config

    def reset(self, seeds: np.ndarray) -> np.ndarray:
        # An emulator takes its seed only when it loads the ROM.
        self.consoles = [Console(self._config, seed) for seed in seeds.tolist()]
        return np.stack([console.frames for console in self.consoles])

    def send(self, actions: np.ndarray) -> None:
        self._actions = actions.tolist()

    def receive(self) -> Step:
        results = [console.step(action) for console, action in zip(self.consoles, self._actions, strict=True)]
        reward, terminated, truncated, life_lost = map(np.array, zip(*results, strict=True))
        ended = [self.consoles[row] for row in np.flatnonzero(terminated | truncated)]
        final = np.stack([console.frames for console in ended]) if ended else None
        for console in ended:
            console.restart()
        frames = np.stack([console.frames for console in self.consoles])
        return Step(frames, reward, terminated, truncated, life_lost & self._config.life_ends_return, final)
