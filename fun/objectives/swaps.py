"""Handing each env the goals of another, to measure and to train what a goal does."""

import torch
from torch import Tensor


def swap_envs(values: Tensor) -> Tensor:
    """Exchanges envs 0 and 1, 2 and 3, and so on. An odd one out gets env 0.

    Pairs of neighbours are the same whether a batch is whole or split between ranks.
    """
    envs = values.shape[1]
    return values[:, (torch.arange(envs, device=values.device) ^ 1) % envs]


@torch.no_grad()
def policy_shift(logits: Tensor, swapped_logits: Tensor) -> Tensor:
    """The total variation between the two policies: 0 if the Worker ignores its goals, and at most 1."""
    return (logits.softmax(-1) - swapped_logits.softmax(-1)).abs().sum(-1).mean() / 2
