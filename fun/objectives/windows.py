"""Looking back over the last few steps, across rollouts but never across the start of an episode.

A `timeline` is the history that the state carries, followed by the T steps at hand. `age` [T, B] counts the
steps since each env's episode began, so lag i is valid when age ≥ i.
"""

import torch
from torch import Tensor


def last(timeline: Tensor, steps: int) -> Tensor:
    """The newest steps; unlike `timeline[-steps:]`, none for zero."""
    return timeline[timeline.shape[0] - steps :]


def lagged(timeline: Tensor, steps: int, size: int) -> Tensor:
    """A view [size, T, B, D] of each step's window, from lag size − 1 down to lag 0."""
    return last(timeline, steps + size - 1).unfold(0, steps, 1).permute(0, 3, 1, 2)


def valid_lags(age: Tensor, size: int) -> Tensor:
    """Which entries [size, T, B] of `lagged` lie inside the episode."""
    return age >= torch.arange(size - 1, -1, -1, device=age.device).view(size, 1, 1)


def window_sum(timeline: Tensor, age: Tensor, size: int) -> Tensor:
    """x_{t−size+1} + … + x_t for each step, as [T, B, D]."""
    return (lagged(timeline, age.shape[0], size) * valid_lags(age, size).unsqueeze(-1)).sum(0)
