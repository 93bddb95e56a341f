"""Holds each rollout back until it is known what its steps went on to earn."""

from collections import deque
from typing import NamedTuple

import torch
from torch import Tensor

from fun.objectives.actor_critic import generalised_advantage


class Pending(NamedTuple):
    """A rollout, as [T, B, …]."""

    played: list[Tensor]  # all that its replay needs
    outlook: Tensor  # [T, B, streams, 4]: the fields of `Outlook`
    ended: Tensor
    died: Tensor
    stage: Tensor


class Judged(NamedTuple):
    played: list[Tensor]
    returns: Tensor  # [T, B, streams]
    values: Tensor  # likewise, as the critics had them at the time
    stage: Tensor  # [B]: the furthest that a reward in those returns led to, or 0


class Hindsight:
    def __init__(self, rollouts: int) -> None:
        """A rollout is judged once this many more have followed it."""
        self.rollouts, self.pending = rollouts, deque[Pending]()

    def add(self, newest: Pending) -> Judged | None:
        self.pending.append(newest)
        if len(self.pending) <= self.rollouts:
            return None
        outlook, ended, died, stage = map(torch.cat, list(zip(*self.pending, strict=True))[1:])
        reward, discount, value, next_value = outlook.unbind(-1)
        steps, goes_on = len(newest.ended), ~ended.unsqueeze(-1)
        goes_on[-1] = False
        # The advantage over a value of 0 is the return. A critic speaks only where the rewards run out.
        returns = generalised_advantage(reward, torch.zeros_like(value), next_value * ~goes_on, discount, goes_on)
        # What follows the end of the last step's return belongs to no step of this rollout.
        ends = (ended | died).long()
        ends[: steps - 1] = 0
        furthest = (stage * (ends.cumsum(0) == ends)).amax(0)
        return Judged(self.pending.popleft().played, returns[:steps], value[:steps], furthest)
