"""Keeps what an agent saw and what its Manager wanted, while it plays."""

import zlib
from collections.abc import Iterable
from typing import BinaryIO

import numpy as np
import torch
from torch import Tensor

from fun.acting.episodes import Moment
from fun.analysis.trained import Trained
from fun.envs.cameras import Camera, ObservationCamera
from fun.envs.spaces import is_image

POOL_STEPS = 1000  # at most twice as many steps have their goals in the pool
BACKGROUND_SAMPLES = 50


def cheapest_camera(trained: Trained, count: int, threads: int) -> Camera:
    """An observation that is a picture costs nothing more, where rendering can double the time of a step."""
    env = trained.config.env
    if is_image(trained.agent.spaces.observation):
        return ObservationCamera(env.make(count, threads))
    return env.camera(count, threads)


class FrameStore:
    """An episode's pictures, compressed in a file."""

    def __init__(self, file: BinaryIO) -> None:
        self.file, self.offsets = file, [0]

    def append(self, picture: np.ndarray) -> None:
        self.shape = picture.shape
        self.file.seek(self.offsets[-1])
        self.offsets.append(self.offsets[-1] + self.file.write(zlib.compress(picture.tobytes(), 1)))

    def pictures(self, steps: Iterable[int]) -> list[np.ndarray]:
        found = []
        for step in steps:
            self.file.seek(self.offsets[step])
            packed = self.file.read(self.offsets[step + 1] - self.offsets[step])
            found.append(np.frombuffer(zlib.decompress(packed), np.uint8).reshape(self.shape))
        return found

    def background(self) -> np.ndarray:
        steps = np.linspace(0, len(self.offsets) - 2, BACKGROUND_SAMPLES).astype(int)
        return np.sort(self.pictures(steps), axis=0)[BACKGROUND_SAMPLES // 2]


class Recorder:
    """Watches episodes. It keeps all of the first one, and a pool of goals from all of them."""

    def __init__(self, trained: Trained, file: BinaryIO) -> None:
        self.trained, self.frames = trained, FrameStore(file)
        self._latents, self._goals, self._pool = list[Tensor](), list[Tensor](), list[Tensor]()
        self._steps, self._stride, self._rounds = 0, 1, 0

    def make_camera(self, count: int, threads: int) -> Camera:
        """The envs whose first is filmed."""
        self._camera = cheapest_camera(self.trained, count, threads)
        return self._camera

    def __call__(self, moment: Moment) -> None:
        manager = moment.outputs.managers[0]
        self._rounds += moment.first
        if self._rounds == 1 and moment.envs[0] == 0 and moment.playing[0]:
            self.frames.append(self._camera.pictures[0])
            self._latents.append(manager.latent[0, 0].cpu().clone())
            self._goals.append(manager.goal[0, 0].cpu().clone())
        if self._steps % self._stride == 0:
            self._pool.append(manager.goal[0].cpu()[moment.playing])
            if len(self._pool) == 2 * POOL_STEPS:
                self._pool, self._stride = self._pool[::2], 2 * self._stride
        self._steps += 1

    def tensors(self) -> tuple[Tensor, Tensor, Tensor]:
        """The first episode's latents and goals, as [T, d], and the pool, as [N, d]."""
        return torch.stack(self._latents), torch.stack(self._goals), torch.cat(self._pool)
