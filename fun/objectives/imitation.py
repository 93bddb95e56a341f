"""Self-imitation: learning from past play only where it earned more than the critic now expects."""

import torch
from torch import Tensor

LARGEST_GAIN = 1.0
FEWEST_GAINS = 64
LEAST_LOG_PROBABILITY = -5.0  # for each decision in an action


@torch.no_grad()
def gain(surplus: Tensor) -> Tensor:
    """(R − V)+, with a limit."""
    return surplus.clamp(0, LARGEST_GAIN)


def imitation_loss(log_probability: Tensor, gains: Tensor, decisions: int) -> Tensor:
    """For each step. An action that the policy has all but ruled out has no gradient, as it could be any size."""
    return -gains * log_probability.clamp_min(LEAST_LOG_PROBABILITY * decisions)


def raising_loss(value: Tensor, earned: Tensor) -> Tensor:
    """For each step. Its gradient is that of ½ (R − V)+², with the gain's limit."""
    return -gain(earned - value) * value


def mean_over_gains(losses: Tensor, gains: Tensor) -> Tensor:
    """Over the steps that have a gain, but a handful of them must not count as a whole batch."""
    return losses.sum() / (gains > 0).sum().clamp_min(FEWEST_GAINS)
