"""Looking back over the last few steps, across rollouts but never across the start of an episode.

A `timeline` is the history that the state carries, followed by the T steps at hand. `age` [T, B] counts the
steps since each env's episode began, so lag i is valid when age ≥ i.
"""

import torch
from torch import Tensor

LONGEST_BAND = 64  # steps; a band matrix grows with their square


def last(timeline: Tensor, steps: int) -> Tensor:
    """The newest steps; unlike `timeline[-steps:]`, none for zero."""
    return timeline[timeline.shape[0] - steps :]


def lagged(timeline: Tensor, steps: int, lag: int) -> Tensor:
    """x_{t−lag} for each step, as [T, B, D]."""
    return last(timeline, steps + lag)[:steps]


def window_sum(timeline: Tensor, age: Tensor, size: int) -> Tensor:
    """x_{t−size+1} + … + x_t for each step, as [T, B, D]."""
    steps = age.shape[0]
    timeline = last(timeline, steps + size - 1)
    if steps == 1:  # for acting, a plain sum takes half the time of a band matrix
        valid = age >= torch.arange(size - 1, -1, -1, device=age.device)[:, None]
        return (timeline * valid.unsqueeze(-1)).sum(0, keepdim=True)
    if steps > LONGEST_BAND:
        half = steps // 2
        return torch.cat([window_sum(timeline[:-half], age[:-half], size), window_sum(timeline, age[-half:], size)])
    # Each env has a band matrix, whose row t marks the steps that x_t's window holds.
    places = torch.arange(steps + size - 1, device=age.device)
    lag = last(places, steps)[:, None] - places
    band = (lag >= 0) & (lag <= age.T.clamp_max(size - 1).unsqueeze(-1))
    return (band.to(timeline.dtype) @ timeline.transpose(0, 1)).transpose(0, 1).contiguous()


def window_max(timeline: Tensor, age: Tensor, size: int) -> Tensor:
    """The largest of x_{t−size+1}, …, x_t for each step and feature, as [T, B, D]."""
    windows = last(timeline, age.shape[0] + size - 1).unfold(0, size, 1).movedim(-1, 0)
    valid = age >= torch.arange(size - 1, -1, -1, device=age.device)[:, None, None]
    # The log is 0 or −∞, and adding it is faster than a masked fill.
    return (windows + valid.log().unsqueeze(-1)).amax(0)
