"""Shows a Gymnasium env through its own renderer, whatever that returns."""

from contextlib import suppress
from typing import Any

import gymnasium as gym
import numpy as np
from PIL import Image

from fun.envs.cameras import Camera
from fun.envs.gym.batch import GymEnvs
from fun.envs.gym.generators import Globals, keeping_globals


def rendered(env: gym.Env) -> np.ndarray:
    """The env's frame as RGB bytes [height, width, 3]."""
    # A renderer that draws random numbers must not change the episode.
    with keeping_globals(), Globals(0):
        drawn: Any = env.render()
    frame = np.asarray(drawn)
    if frame.dtype.kind not in "biuf" or frame.ndim not in (2, 3) or not frame.size:
        raise ValueError(f"render() gave {type(drawn).__name__} and no picture")
    frame = np.atleast_3d(frame)
    if frame.shape[2] > 4 >= frame.shape[0]:
        frame = np.moveaxis(frame, 0, 2)
    frame = frame[..., :3] if frame.shape[2] >= 3 else frame[..., :1].repeat(3, 2)
    if frame.dtype == np.uint8:
        return frame
    frame = np.nan_to_num(frame.astype(float))
    return np.rint(frame * 255 if frame.max() <= 1 else frame).clip(0, 255).astype(np.uint8)


class GymCamera(Camera):
    """All frames get the size of the first. Where one fails, the one before it stays."""

    envs: GymEnvs

    def __init__(self, envs: GymEnvs, first: np.ndarray) -> None:
        super().__init__(envs)
        self._frames = np.stack([first] * len(envs.members))

    def look(self) -> np.ndarray:
        for frame, member in zip(self._frames, self.envs.members, strict=True):
            with suppress(Exception):
                frame[:] = Image.fromarray(rendered(member.env)).resize(frame.shape[1::-1])
        return self._frames.copy()
