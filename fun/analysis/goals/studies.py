"""The paper's two looks at the goals: what a held goal makes the Worker do, and which frames the goals point to."""

import zlib
from collections.abc import Iterable
from functools import partial
from typing import BinaryIO, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fun.acting.episodes import Moment, first_episodes, play_episodes
from fun.acting.player import Player
from fun.agents.feudal.agent import FeudalAgent
from fun.analysis.config import InspectConfig
from fun.envs.cameras import Camera
from fun.objectives.directions import cosine

POOL_STEPS = 1000  # of a game, at most twice as many are candidates for a held goal
BACKGROUND_SAMPLES = 50
CLUSTERING_ROUNDS = 10


class Reel:
    """A game's pictures, in a file."""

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


class Recording(NamedTuple):
    latents: Tensor  # [T, d], of the first env's game
    goals: Tensor  # likewise
    pool: Tensor  # [N, d], goals from all games


def record(player: Player, camera: Camera, reel: Reel, config: InspectConfig) -> Recording:
    latents, goals, pool, stride = [], [], [], 1
    for t, moment in enumerate(first_episodes(player, [config.seed, 0], config.greedy, config.max_steps)):
        manager = moment.outputs.managers[0]
        if moment.playing[0]:
            reel.append(camera.pictures[0])
            latents.append(manager.latent[0, 0].cpu().clone())
            goals.append(manager.goal[0, 0].cpu().clone())
        if t % stride == 0:
            pool.append(manager.goal[0].cpu()[moment.playing])
            if len(pool) == 2 * POOL_STEPS:
                pool, stride = pool[::2], 2 * stride
    return Recording(torch.stack(latents), torch.stack(goals), torch.cat(pool))


def typical_goals(pool: Tensor, count: int) -> Tensor:
    """The recorded goals nearest to the centres of k-means, which starts from goals far from each other."""
    centres = pool[(pool @ pool.mean(0)).argmax()][None]
    while len(centres) < count:
        centres = torch.cat([centres, pool[(pool @ centres.T).amax(1).argmin()][None]])
    for _ in range(CLUSTERING_ROUNDS):
        nearest = torch.cdist(pool, centres).argmin(1)
        centres = torch.stack([pool[nearest == cluster].mean(0) for cluster in nearest.unique()])
    return pool[torch.cdist(centres, pool).argmin(1).unique()]


class Haunts(NamedTuple):
    share: np.ndarray  # per pixel, of the steps at which something moving covers it
    score: float
    length: float


def haunts(
    player: Player, camera: Camera, background: np.ndarray, held: Tensor | None, config: InspectConfig
) -> Haunts:
    """Where the agent spends its time under one goal, or under its own."""
    agent, covered = player.agent, np.zeros(background.shape[:2], np.int64)
    player.forward = agent if held is None else partial(agent, steer=held.to(agent.device).expand_as)

    def watch(moment: Moment) -> None:
        covered[:] += camera.moving(background)[moment.playing].sum(0, dtype=np.int16)

    scores = play_episodes(player, player.count, config.seed, config.greedy, config.max_steps, watch)
    return Haunts(covered / scores.lengths.sum(), float(scores.returns.mean()), float(scores.lengths.mean()))


def subgoal_votes(agent: FeudalAgent, latents: Tensor, goals: Tensor, lookahead: int) -> np.ndarray:
    """For each step f, how many earlier steps t have their largest cos(s_f − s_t, g_t) there, if that is positive."""
    steps, origins = len(latents), agent.stack[0].origin(latents)
    best, chosen = torch.zeros(steps), torch.full((steps,), -1)
    for lag in range(1, min(lookahead + 1, steps)):
        fit = cosine(latents[lag:] - origins[:-lag], goals[:-lag])
        better = (fit > best[:-lag]).nonzero()[:, 0]
        best[better], chosen[better] = fit[better], better + lag
    return np.bincount(chosen[chosen >= 0].numpy(), minlength=steps)


def peaks(votes: np.ndarray, count: int, apart: int) -> list[int]:
    """The steps with most votes, in the order of time. No two are closer than `apart`."""
    left, found = votes.copy(), list[int]()
    while len(found) < count and left.any():
        found.append(int(left.argmax()))
        left[max(0, found[-1] - apart + 1) : found[-1] + apart] = 0
    return sorted(found)
