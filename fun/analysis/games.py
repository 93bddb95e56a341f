"""Plays whole games with a fixed agent."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import torch

from fun.envs.interface import Step
from fun.envs.sources import env_seeds
from fun.objectives.actor_critic import gumbel_noise
from fun.training.player import Ending, Player

# Keeps these games apart from those of training, whose second key is a step.
EVALUATION_KEY = 2**62


class Moment(NamedTuple):
    """One step of all envs."""

    first: bool  # whether all envs had just been reset
    outputs: Any
    step: Step
    ending: Ending | None
    playing: np.ndarray  # which envs were still in their first game when they acted


def first_games(player: Player, key: list[int], greedy: bool, max_steps: int) -> Iterator[Moment]:
    """Starts a game in each env, and goes on until all of those have ended or `max_steps` have passed.

    Later games are played but do not count, so short games are not favoured.
    """
    agent, count = player.agent, player.count
    seeds = env_seeds([EVALUATION_KEY, *key], range(count))
    generator = torch.Generator(agent.device).manual_seed(int(seeds[0]))
    player.reset(seeds)
    playing = np.ones(count, bool)
    for t in range(max_steps):
        noise = agent.draw_noise(1, count, generator, explore=False)
        gumbel = gumbel_noise((count, agent.spaces.actions), generator, agent.device) * (not greedy)
        outputs = player.act(player.inputs(noise), gumbel)
        step, _, ending = player.observe(noise)
        yield Moment(t == 0, outputs, step, ending, playing)
        playing = playing & ~step.ended
        if not playing.any():
            return


class Scores(NamedTuple):
    """One entry per game."""

    returns: np.ndarray
    lengths: np.ndarray
    cut_off: np.ndarray  # by a time limit, the env's or ours


def play_games(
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
        for moment in first_games(player, [seed, index], greedy, max_steps):
            returns[index] += moment.step.reward * moment.playing
            lengths[index] += moment.playing
            finished[index] += moment.step.terminated & moment.playing
            if watch:
                watch(moment)
    return Scores(*(table.flatten()[:episodes] for table in (returns, lengths, finished == 0)))
