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
def policy_shift(expected: Tensor, swapped: Tensor, parts: int) -> Tensor:
    """From two policies' expected encodings: 0 if the Worker ignores its goals, and at most 1.

    For a discrete action it is the total variation.
    """
    return (expected - swapped).abs().sum(-1).mean() / (2 * parts)
