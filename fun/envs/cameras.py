"""Envs that also show their episodes to a person, as RGB pictures."""

from abc import abstractmethod

import numpy as np
from optree import tree_leaves

from fun.envs.interface import Envs, Step
from fun.envs.spaces import SMALLEST_IMAGE, Observation, without_mask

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

    def reset(self, seeds: np.ndarray) -> Observation:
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
    """For an env that cannot draw itself: the parts of its observation, side by side."""

    def look(self) -> np.ndarray:
        pictures = [_picture(part) for part in tree_leaves(without_mask(self.observation))]
        height = max(picture.shape[1] for picture in pictures)
        zoomed = [p.repeat(height // p.shape[1], 1).repeat(height // p.shape[1], 2) for p in pictures]
        return np.concatenate([np.pad(p, [(0, 0), (0, height - p.shape[1]), (0, 0), (0, 0)]) for p in zoomed], 2)


def _picture(seen: np.ndarray) -> np.ndarray:
    """An image's latest frame, a colour for each cell of a grid, or a vector as a square of shades."""
    if seen.ndim == 2:
        side = int(np.ceil(seen.shape[1] ** 0.5))
        shades = np.pad(128 + 127 * np.tanh(np.nan_to_num(seen)), [(0, 0), (0, side * side - seen.shape[1])])
        return shades.reshape(-1, side, side, 1).astype(np.uint8).repeat(3, -1)
    if seen.dtype == np.uint8 and min(seen.shape[1:3]) < SMALLEST_IMAGE:
        return (seen @ np.random.default_rng(0).integers(40, 216, (seen.shape[-1], 3))).astype(np.uint8)
    frame = seen[..., -3:] if seen.shape[-1] % 3 == 0 else seen[..., -1:].repeat(3, -1)
    if frame.dtype == np.uint8:
        return frame
    frame = np.nan_to_num(frame).astype(float)
    low, high = frame.min((1, 2, 3), keepdims=True, initial=0), frame.max((1, 2, 3), keepdims=True, initial=1e-30)
    return np.rint((frame - low) / (high - low) * 255).astype(np.uint8)
