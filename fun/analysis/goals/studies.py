"""The paper's two looks at the goals: what a held goal makes the Worker do, and which frames the goals point to."""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from scipy.cluster.vq import kmeans2, vq
from scipy.signal import find_peaks
from torch import Tensor

from fun.acting.episodes import Moment, play_episodes
from fun.acting.player import Player
from fun.agents.feudal.agent import FeudalAgent
from fun.envs.cameras import Camera
from fun.objectives.directions import cosine


def typical_goals(pool: Tensor, count: int) -> Tensor:
    """The recorded goals nearest to the centres of k-means. Fewer, if the pool has fewer different ones."""
    goals = pool.numpy()
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # of a cluster that ends up empty
        centres, _ = kmeans2(goals, min(count, len(np.unique(goals, axis=0))), minit="++", seed=0)
    return pool[np.unique(vq(centres, goals)[0])]


class Occupancy(NamedTuple):
    share: np.ndarray  # per pixel, of the steps at which something moving covers it
    score: float
    length: float


def occupancy(
    player: Player, camera: Camera, background: np.ndarray, held: Tensor | None, seed: int, greedy: bool, max_steps: int
) -> Occupancy:
    """Where the agent spends its time under one goal, or under its own. `camera` is the player's envs."""
    agent, covered = player.agent, np.zeros(background.shape[:2], np.int64)
    player.forward = agent if held is None else partial(agent, steer=held.to(agent.device).expand_as)

    def watch(moment: Moment) -> None:
        covered[:] += camera.moving(background)[moment.playing].sum(0, dtype=np.int16)

    scores = play_episodes(player, player.count, seed, greedy, max_steps, watch)
    return Occupancy(covered / scores.lengths.sum(), float(scores.returns.mean()), float(scores.lengths.mean()))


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
    """The steps of the highest peaks, in the order of time. No two are closer than `apart`."""
    steps = find_peaks(np.pad(votes, 1), distance=apart)[0] - 1  # padded, so that the last step can be one
    return sorted(steps[np.argsort(-votes[steps], kind="stable")[:count]].tolist())
