"""Plays whole episodes with a fixed agent."""

from collections.abc import Callable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import torch
from optree import tree_map

from fun.acting.player import Ending, Episode, Player
from fun.acting.shrinking import ShrinkingEnvs
from fun.agents import Inputs
from fun.envs.interface import Step
from fun.envs.source import env_seeds
from fun.objectives.batches import select_envs
from fun.system.hardware import upload

# Keeps these episodes apart from those of training, whose second key is a step.
EVALUATION_KEY = 2**62


class Moment(NamedTuple):
    """One step of the envs that still run, with a row for each."""

    first: bool  # whether all envs had just been reset
    envs: np.ndarray  # which env each row is; all of them, unless they are `ShrinkingEnvs`
    inputs: Inputs
    outputs: Any
    step: Step
    episodes: list[Episode]  # those that ended; their `env` is a row
    ending: Ending | None
    playing: np.ndarray  # which rows were in an episode that counts when they acted


Watch = Callable[[Moment], None]


def first_episodes(player: Player, key: list[int], greedy: bool, max_steps: int) -> Iterator[Moment]:
    """Starts an episode in each env, and goes on until all of those have ended or `max_steps` have passed.

    Later episodes do not count, so short episodes are not favoured.
    """
    return filter(None, _half_steps(player, key, greedy, max_steps, player.count))


def _half_steps(player: Player, key: list[int], greedy: bool, max_steps: int, wanted: int) -> Iterator[Moment | None]:
    """Also gives a None whenever the envs have been sent their actions. Only the first `wanted` envs count."""
    seeds = env_seeds([EVALUATION_KEY, *key], range(player.count))
    generator = torch.Generator(player.device).manual_seed(int(seeds[0]))
    player.reset(seeds)
    envs = np.arange(player.count)
    playing = envs < wanted
    for t in range(max_steps):
        # Drawn for all envs, so that no episode depends on when the others end.
        noise, action_noise = player.draw_calm_noise(generator, greedy)
        if len(envs) < player.count:
            rows = upload(envs, player.device)
            noise, action_noise = noise[:, rows], action_noise[rows]
        outputs = player.act(inputs := player.inputs(player.observation, noise), action_noise)
        yield None
        step, episodes, ending = player.observe(noise)
        yield Moment(t == 0, envs, inputs, outputs, step, episodes, ending, playing)
        playing = playing & ~step.ended
        if not playing.any():
            return
        if (episodes or t == 0) and isinstance(player.envs, ShrinkingEnvs):
            kept = player.envs.keep(playing)
            envs, playing = envs[kept], playing[kept]
            _keep_rows(player, kept)


def _keep_rows(player: Player, rows: np.ndarray) -> None:
    player.state = select_envs(player.state, upload(rows, player.device))
    for name in ("observation", *player.COUNTERS):
        setattr(player, name, tree_map(lambda array: array[rows], getattr(player, name)))


class Scores(NamedTuple):
    """One entry per episode."""

    returns: np.ndarray
    lengths: np.ndarray
    cut_off: np.ndarray  # by a time limit, the env's or ours
    infos: list[dict[str, float]]  # the numbers in the env's last `info`; none where `max_steps` ended it
    traces: np.ndarray  # a hash of all actions and rewards


class Series:
    """Some episodes, played in rounds of one per env. `scores` is complete after `play`."""

    def __init__(
        self, player: Player, episodes: int, seed: int, greedy: bool, max_steps: int, *watchers: Watch | None
    ) -> None:
        self.player, self.episodes, self.seed, self.greedy, self.max_steps = player, episodes, seed, greedy, max_steps
        self.watchers = [self._count, *filter(None, watchers)]
        lengths, traces = np.zeros((2, episodes), np.int64)
        self.scores = Scores(np.zeros(episodes), lengths, np.ones(episodes, bool), [{}] * episodes, traces)

    def turns(self) -> Iterator[None]:
        """Pauses whenever the envs are at work."""
        for index, begun in enumerate(range(0, self.episodes, self.player.count)):
            self._begun, wanted = begun, self.episodes - begun
            for moment in _half_steps(self.player, [self.seed, index], self.greedy, self.max_steps, wanted):
                if moment is None:
                    yield
                else:
                    for watch in self.watchers:
                        watch(moment)

    def _count(self, moment: Moment) -> None:
        scores, playing = self.scores, moment.playing
        numbers, rewards = self._begun + moment.envs[playing], moment.step.reward[playing]
        scores.returns[numbers] += rewards
        scores.lengths[numbers] += 1
        scores.cut_off[numbers] = ~moment.step.terminated[playing]
        actions = map(np.ndarray.tobytes, self.player.action[playing, None])
        scores.traces[numbers] = list(map(hash, zip(scores.traces[numbers], actions, rewards, strict=True)))
        for episode in moment.episodes:
            if playing[episode.env]:
                scores.infos[self._begun + moment.envs[episode.env]] = episode.info


def play(*series: Series) -> list[Scores]:
    """Several series take turns, so that the envs of one step while the agent acts in another."""
    for _ in zip_longest(*(one.turns() for one in series)):
        pass
    return [one.scores for one in series]


def play_episodes(
    player: Player, episodes: int, seed: int, greedy: bool, max_steps: int, watch: Watch | None = None
) -> Scores:
    return play(Series(player, episodes, seed, greedy, max_steps, watch))[0]
