"""Atari, through ale-py's threaded C++ stepper."""

from typing import TYPE_CHECKING

import numpy as np
from ale_py.vector_env import AtariVectorEnv
from gymnasium.vector import AutoresetMode

from fun.envs.interface import Envs, Step

if TYPE_CHECKING:
    from fun.envs.atari.source import Atari


def _channels_last(frames: np.ndarray) -> np.ndarray:
    """[B, stack, H, W] or [B, stack, H, W, 3] as [B, H, W, channels]; for grey frames, only a view."""
    moved = np.moveaxis(frames, 1, 3)
    return moved.reshape(*moved.shape[:3], -1)


class Stepper(Envs):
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
            full_action_space=config.full_action_space,
            reward_clipping=False,
            episodic_life=False,
        )
        self._actions = int(self._games.single_action_space.n)  # type: ignore[attr-defined]
        self._lives = np.zeros(count, np.int32)
        self._running, self._life_ends_return = False, config.life_ends_return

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
        life_lost = (info["lives"] < self._lives) & ~ended & self._life_ends_return
        self._lives = info["lives"]
        final = _channels_last(info["final_obs"][ended]) if ended.any() else None
        return Step(_channels_last(frames), reward, terminated, truncated, life_lost, final)

    def close(self) -> None:
        if self._running:
            self.receive()
