"""Envs that also show their episodes to a person, as RGB pictures."""

from abc import abstractmethod

import numpy as np

from fun.envs.interface import Envs, Step

VISIBLE_CHANGE = 16  # of a colour, from 255


class Camera(Envs):
    """`pictures` shows, for each env, the moment at which the latest action was chosen."""

    pictures: np.ndarray

    def __init__(self, envs: Envs) -> None:
        self.envs = envs

    @abstractmethod
    def look(self) -> np.ndarray:
        """[B, height, width, 3]"""

    def moving(self, background: np.ndarray) -> np.ndarray:
        """Where `pictures` show something that moves, as [B, height, width]."""
        change = np.maximum(self.pictures, background) - np.minimum(self.pictures, background)
        return (change[..., 0] | change[..., 1] | change[..., 2]) >= VISIBLE_CHANGE

    def reset(self, seeds: np.ndarray) -> np.ndarray:
        self.observation = self.envs.reset(seeds)
        return self.observation

    def send(self, actions: np.ndarray) -> None:
        self.pictures = self.look()
        self.envs.send(actions)

    def receive(self) -> Step:
        step = self.envs.receive()
        self.observation = step.observation
        return step

    def close(self) -> None:
        self.envs.close()


class ObservationCamera(Camera):
    """For an env that cannot draw itself: an image's latest frame, or a vector as a square of shades."""

    def look(self) -> np.ndarray:
        seen = self.observation
        if seen.ndim == 2:
            side = int(np.ceil(seen.shape[1] ** 0.5))
            shades = np.pad(128 + 127 * np.tanh(seen), [(0, 0), (0, side * side - seen.shape[1])])
            seen = shades.reshape(-1, side, side, 1).astype(np.uint8)
        return seen[..., -3:].copy() if seen.shape[-1] % 3 == 0 else seen[..., -1:].repeat(3, -1)
