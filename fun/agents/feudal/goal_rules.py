"""How a Manager explores and learns: the paper's rule, and the two that it is compared with."""

import torch
from torch import Tensor

from fun.objectives.directions import unit
from fun.objectives.feudal import transition_cosine

GAUSSIAN_SPREAD = 0.5  # the noise's length, beside a mean of length 1


class TransitionRule:
    """The transition policy gradient, with ε-random goals."""

    def noise(self, normal: Tensor, explores: Tensor) -> Tensor:
        return unit(normal) * explores

    def explore(self, intent: Tensor, noise: Tensor) -> Tensor:
        return torch.where(noise.any(-1, keepdim=True), noise, intent)

    def hand_down(self, goal: Tensor) -> Tensor:
        return goal.detach()

    def score(self, intent: Tensor, goal: Tensor, origin: Tensor, ahead: Tensor) -> Tensor:
        """What the Manager ascends in proportion to its advantage."""
        return transition_cosine(origin, ahead, goal)


class GaussianRule(TransitionRule):
    """An ordinary policy gradient: the goal is the direction of a draw from a Gaussian around the intent."""

    def noise(self, normal: Tensor, explores: Tensor) -> Tensor:
        return normal * GAUSSIAN_SPREAD / normal.shape[-1] ** 0.5

    def explore(self, intent: Tensor, noise: Tensor) -> Tensor:
        return (intent + noise).detach()

    def hand_down(self, goal: Tensor) -> Tensor:
        return unit(goal)

    def score(self, intent: Tensor, goal: Tensor, origin: Tensor, ahead: Tensor) -> Tensor:
        """The log-density times the variance, which keeps its gradient as large as the cosine's."""
        return -0.5 * (goal - intent).square().sum(-1)


class WorkerRule(TransitionRule):
    """No hierarchy of rewards: the Worker's gradient trains the Manager."""

    def hand_down(self, goal: Tensor) -> Tensor:
        return goal

    def score(self, intent: Tensor, goal: Tensor, origin: Tensor, ahead: Tensor) -> Tensor:
        return torch.zeros_like(goal[..., 0])


GOAL_RULES = {"transition": TransitionRule(), "gaussian": GaussianRule(), "worker": WorkerRule()}
