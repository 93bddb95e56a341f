"""Looking back over the last few steps, across rollouts but never across the start of an episode.

A `timeline` is the history that the state carries, followed by the T steps at hand. `age` [T, B] counts the
steps since each env's episode began, so lag i is valid when age ≥ i.
"""

import torch
from torch import Tensor


def last(timeline: Tensor, steps: int) -> Tensor:
    """The newest steps; unlike `timeline[-steps:]`, none for zero."""
    return timeline[timeline.shape[0] - steps :]


def lagged(timeline: Tensor, steps: int, lag: int) -> Tensor:
    """x_{t−lag} for each step, as [T, B, D]."""
    return last(timeline, steps + lag)[:steps]


def window_sum(timeline: Tensor, age: Tensor, size: int) -> Tensor:
    """x_{t−size+1} + … + x_t for each step, as [T, B, D]."""
    windows = last(timeline, age.shape[0] + size - 1).unfold(0, size, 1).mT
    valid = age[..., None, None] >= torch.arange(size - 1, -1, -1, device=age.device)
    # A product reads the overlapping windows in place, where a masked sum would copy them.
    return (valid.to(timeline.dtype) @ windows).squeeze(-2)


def window_max(timeline: Tensor, age: Tensor, size: int) -> Tensor:
    """The largest of x_{t−size+1}, …, x_t for each step and feature, as [T, B, D]."""
    windows = last(timeline, age.shape[0] + size - 1).unfold(0, size, 1).movedim(-1, 0)
    valid = age >= torch.arange(size - 1, -1, -1, device=age.device)[:, None, None]
    # The log is 0 or −∞, and adding it is faster than a masked fill.
    return (windows + valid.log().unsqueeze(-1)).amax(0)
