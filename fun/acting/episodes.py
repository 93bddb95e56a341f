"""Plays whole episodes with a fixed agent."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from fun.acting.player import Ending, Player
from fun.envs.interface import Step
from fun.envs.source import env_seeds

# Keeps these episodes apart from those of training, whose second key is a step.
EVALUATION_KEY = 2**62


class Moment(NamedTuple):
    """One step of all envs."""

    first: bool  # whether all envs had just been reset
    outputs: Any
    step: Step
    ending: Ending | None
    playing: np.ndarray  # which envs were still in their first episode when they acted


def first_episodes(player: Player, key: list[int], greedy: bool, max_steps: int) -> Iterator[Moment]:
    """Starts an episode in each env, and goes on until all of those have ended or `max_steps` have passed.

    Later episodes are played but do not count, so short episodes are not favoured.
    """
    agent, count = player.agent, player.count
    seeds = env_seeds([EVALUATION_KEY, *key], range(count))
    generator = torch.Generator(agent.device).manual_seed(int(seeds[0]))
    player.reset(seeds)
    playing = np.ones(count, bool)
    for t in range(max_steps):
        noise, action_noise = player.draw_calm_noise(generator, greedy)
        outputs = player.act(player.inputs(player.observation, noise), action_noise)
        step, _, ending = player.observe(noise)
        yield Moment(t == 0, outputs, step, ending, playing)
        playing = playing & ~step.ended
        if not playing.any():
            return


class Scores(NamedTuple):
    """One entry per episode."""

    returns: np.ndarray
    lengths: np.ndarray
    cut_off: np.ndarray  # by a time limit, the env's or ours


def play_episodes(
    player: Player,
    episodes: int,
    seed: int,
    greedy: bool,
    max_steps: int,
    watch: Callable[[Moment], None] | None = None,
) -> Scores:
    rounds = -(-episodes // player.count)
    returns, (lengths, finished) = np.zeros((rounds, player.count)), np.zeros((2, rounds, player.count), int)
    for index in range(rounds):
        for moment in first_episodes(player, [seed, index], greedy, max_steps):
            returns[index] += moment.step.reward * moment.playing
            lengths[index] += moment.playing
            finished[index] += moment.step.terminated & moment.playing
            if watch:
                watch(moment)
    return Scores(*(table.flatten()[:episodes] for table in (returns, lengths, finished == 0)))
