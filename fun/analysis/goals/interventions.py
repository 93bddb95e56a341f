"""Replacing the Manager's goals, and measuring what that does to the Worker."""

from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from fun.acting.episodes import Moment
from fun.agents import Agent, FeudalAgent
from fun.agents.feudal.manager import Steer
from fun.objectives.directions import cosine, unit
from fun.objectives.swaps import swap_envs
from fun.system.hardware import upload

BOOTSTRAP_SAMPLES = 2000


def steering(goals: str, seed: int, device: torch.device) -> Steer:
    generator = torch.Generator(device).manual_seed(seed)
    return {
        "swapped": swap_envs,
        "random": lambda goal: unit(torch.randn(goal.shape, generator=generator, device=device)),
        "zero": torch.zeros_like,
    }[goals]


def acting_at_random(agent: Agent) -> Callable[..., tuple[Any, Any]]:
    def uniform(*given: Any) -> tuple[Any, Any]:
        outputs, state = agent(*given)
        return outputs._replace(logits=agent.head.indifferent(outputs.logits)), state

    return uniform


class ForeignCosine:
    """Watches games, and averages cos(s_{t+c} − s_t, g) with g the goal of the neighbouring env's Manager."""

    def __init__(self, agent: FeudalAgent) -> None:
        self.agent, self.manager = agent, agent.stack[0]
        self.open: deque[tuple[Tensor, Tensor, np.ndarray]] = deque()  # origin, goal and envs of the last c steps
        self.total, self.count = 0.0, 0

    @property
    def mean(self) -> float:
        return self.total / max(self.count, 1)

    def __call__(self, moment: Moment) -> None:
        now = moment.outputs.managers[0]
        if moment.first:
            self.open.clear()
        if len(self.open) == self.manager.horizon:
            self._close(*self.open.popleft(), now.latent[0])
        self.open.append((self.manager.origin(now.latent[0]), swap_envs(now.intent)[0], moment.playing.copy()))
        if moment.ending:
            final = torch.zeros_like(now.latent[0])
            rows = upload(moment.ending.envs, final.device)
            final[rows] = self.agent(moment.ending.inputs, moment.ending.state)[0].managers[0].latent[0]
            for origin, goal, envs in self.open:
                self._close(origin, goal, envs & moment.step.ended, final)
                envs &= ~moment.step.ended

    def _close(self, origin: Tensor, goal: Tensor, envs: np.ndarray, reached: Tensor) -> None:
        self.total += float(cosine(reached - origin, goal).cpu().numpy()[envs].sum())
        self.count += int(envs.sum())


def goal_reliance(own: np.ndarray, swapped: np.ndarray, random: np.ndarray) -> tuple[float | None, list[float] | None]:
    """(own − swapped) / (own − random actions) with its 95% bootstrap interval, from each game's score.

    None unless the agent clearly beats random actions: the ratio would be one of two noises.
    """
    draws = np.random.default_rng(0)
    own_means, swapped_means, random_means = (
        np.array([draws.choice(scores, len(scores)).mean() for _ in range(BOOTSTRAP_SAMPLES)])
        for scores in (own, swapped, random)
    )
    gains = own_means - random_means
    if np.quantile(gains, 0.025) <= 0:
        return None, None
    ratios = (own_means - swapped_means)[gains > 0] / gains[gains > 0]
    reliance = (own.mean() - swapped.mean()) / (own.mean() - random.mean())
    return float(reliance), np.quantile(ratios, [0.025, 0.975]).tolist()
