"""What replacing the goals does to the score, and to where the Worker goes."""

from collections import deque
from functools import partial
from typing import Any

import numpy as np
import torch
from optree import tree_leaves
from torch import Tensor

from fun.acting.episodes import Moment, Watch, play
from fun.agents import FeudalAgent
from fun.analysis.config import EvalConfig
from fun.analysis.goals.interventions import acting_at_random, steerable, steering
from fun.analysis.intervals import Sample
from fun.analysis.scoring import Maker, player_for, series_for, summarise
from fun.analysis.trained import Trained
from fun.objectives.directions import cosine
from fun.objectives.swaps import swap_envs
from fun.system.hardware import upload

BOOTSTRAP_SAMPLES = 2000
NO_LEAD = "the agent does not clearly beat random actions"
TOO_FEW = "it takes at least two different episodes"
NO_OTHER = "neighbouring envs played the same episode, so each Worker got its own goals back"


def evaluate_steered(trained: Trained, config: EvalConfig, threads: int, watch: Watch | None) -> dict[str, Any]:
    agent, env = steerable(trained, f"goals={config.goals}"), trained.config.env
    if config.goals == "swapped":
        return evaluate_swapped(trained, agent, config, threads, watch)
    with player_for(trained, config, threads) as player:
        player.forward = partial(agent, steer=steering(config.goals, config.seed, agent.device))
        return summarise(play(series_for(player, env, config, watch))[0], env)


def evaluate_swapped(
    trained: Trained,
    agent: FeudalAgent,
    config: EvalConfig,
    threads: int,
    watch_own: Watch | None,
    make_first: Maker | None = None,
) -> dict[str, Any]:
    """Plays the same seeds under swapped goals, own goals and random actions. The last two arguments are for own."""
    env, imposed, not_imposed, pairs = trained.config.env, ForeignCosine(agent), ForeignCosine(agent), Pairs(agent)
    with (
        player_for(trained, config, threads, paired=True) as steered,
        player_for(trained, config, threads, paired=True, make_first=make_first) as free,
    ):
        steered.forward = partial(agent, steer=swap_envs)
        swapped, own = play(
            series_for(steered, env, config, imposed, pairs), series_for(free, env, config, not_imposed, watch_own)
        )
        steered.forward = acting_at_random(agent)
        (random,) = play(series_for(steered, env, config.model_copy(update={"greedy": False})))
    reliance = goal_reliance(*(Sample.of(scores, env) for scores in (own, swapped, random)))
    return {
        **summarise(swapped, env),
        "return_own_goals": float(own.returns.mean()),
        "return_random_actions": float(random.returns.mean()),
        **(reliance if pairs.differed else _unknown(NO_OTHER)),
        "obedience": imposed.mean - not_imposed.mean if pairs.differed else None,
        "foreign_cosine": {"imposed": imposed.mean, "not_imposed": not_imposed.mean},
    }


def goal_reliance(own: Sample, swapped: Sample, random: Sample) -> dict[str, Any]:
    """(own − swapped) / (own − random actions), with its 95% bootstrap interval."""
    samples, draws = (own, swapped, random), np.random.default_rng(0)
    if min(len(sample.returns) for sample in samples) < 2:
        return _unknown(TOO_FEW)
    own_means, swapped_means, random_means = (
        np.array([sample.resampled_mean(draws) for _ in range(BOOTSTRAP_SAMPLES)]) for sample in samples
    )
    leads = own_means - random_means
    if np.quantile(leads, 0.025) <= 0:
        return _unknown(NO_LEAD)  # the ratio would be one of two noises
    ratios = (own_means - swapped_means)[leads > 0] / leads[leads > 0]
    return {
        "goal_reliance": (own.mean - swapped.mean) / (own.mean - random.mean),
        "goal_reliance_interval": np.quantile(ratios, [0.025, 0.975]).tolist(),
        "goal_reliance_unknown": None,
    }


def _unknown(reason: str) -> dict[str, Any]:
    return {"goal_reliance": None, "goal_reliance_interval": None, "goal_reliance_unknown": reason}


class Pairs:
    """Watches whether two envs that exchange goals ever showed the agent different things."""

    def __init__(self, agent: FeudalAgent) -> None:
        self.agent, self.differed = agent, False

    def __call__(self, moment: Moment) -> None:
        if not self.differed:
            inputs = moment.inputs
            seen = [*tree_leaves(inputs.observation), inputs.age, *self.agent.context(inputs)]
            self.differed = not all(torch.equal(part, swap_envs(part)) for part in seen)


class ForeignCosine:
    """Watches episodes, and averages cos(s_{t+c} − s_t, g) with g the goal of the neighbouring env's Manager."""

    def __init__(self, agent: FeudalAgent) -> None:
        self.agent, self.manager = agent, agent.stack[0]
        self.open: deque[tuple[Tensor, Tensor, np.ndarray]] = deque()  # origin, goal and rows of the last c steps
        self.total, self.count = 0.0, 0

    @property
    def mean(self) -> float:
        return self.total / max(self.count, 1)

    @torch.inference_mode()
    def __call__(self, moment: Moment) -> None:
        now = moment.outputs.managers[0]
        if moment.first:
            self.open.clear()
        elif len(moment.envs) < len(self.envs):
            kept = self.envs.searchsorted(moment.envs)
            rows = upload(kept, now.latent.device)
            self.open = deque((origin[rows], goal[rows], counts[kept]) for origin, goal, counts in self.open)
        self.envs: np.ndarray = moment.envs
        if len(self.open) == self.manager.horizon:
            self._close(*self.open.popleft(), now.latent[0])
        self.open.append((self.manager.origin(now.latent[0]), swap_envs(now.intent)[0], moment.playing.copy()))
        if moment.ending:
            final = torch.zeros_like(now.latent[0])
            rows = upload(moment.ending.envs, final.device)
            final[rows] = self.agent(moment.ending.inputs, moment.ending.state)[0].managers[0].latent[0]
            for origin, goal, counts in self.open:
                self._close(origin, goal, counts & moment.step.ended, final)
                counts &= ~moment.step.ended

    def _close(self, origin: Tensor, goal: Tensor, counts: np.ndarray, reached: Tensor) -> None:
        self.total += float(cosine(reached - origin, goal).cpu().numpy()[counts].sum())
        self.count += int(counts.sum())
