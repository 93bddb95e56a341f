"""A bonus for novelty, from counts. It needs no network, and tells moving things apart by itself.

An observation is a list of features, each in one of 32 bins. A step earns sqrt(Σ 1/N), summed over the pairs of a
feature and a bin that it shows for the first time in its life, which in most envs is the episode. N − 1 counts the
lives that have shown that pair before, so the bonus fades. Each stage of an episode is counted apart: with a key in
hand, old places are new again.
"""

import math
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict, MultiDiscrete, Space
from optree import tree_leaves
from torch import Tensor, nn

from fun.envs.spaces import is_image
from fun.nets.moments import Standardiser, Statistic
from fun.objectives.stages import STAGES

BINS = 32  # so that the bins seen of one feature are the bits of an int32
SHADE_BITS = 3  # the low ones of a byte, which its bin leaves out
LARGEST = 15.0  # bonus; the first episodes find everything new at once


class Binning(nn.Module):
    """Of one array: a grid's codes, every second column of an image's newest frame, or a vector's entries."""

    def __init__(self, space: Any) -> None:
        super().__init__()
        self.is_image, self.has_codes = is_image(space), isinstance(space, MultiDiscrete)
        self.size = math.prod(self._features(torch.empty(1, *space.shape)).shape)
        self.normaliser = Standardiser((self.size,)) if space.dtype == np.float32 else None

    def _features(self, batch: Tensor) -> Tensor:
        return (batch[:, :, ::2, -1] if self.is_image else batch).flatten(1)

    def observe(self, batch: Tensor) -> None:
        if self.normaliser:
            self.normaliser.observe(self._features(batch))

    def forward(self, batch: Tensor) -> Tensor:
        features = self._features(batch)
        if self.normaliser:
            # Fine near the mean, and ever wider in the tails.
            return (BINS / 2 + 4 * self.normaliser(features).asinh()).clamp(0, BINS - 1).byte()
        return (features % BINS if self.has_codes else features.contiguous() >> SHADE_BITS).byte()


class Novelty(Statistic):
    """The counts are the agent's, and shared by all processes. What each env has seen is its collector's."""

    counts: Tensor  # by stage, feature and bin

    def __init__(self, space: Space) -> None:
        super().__init__()
        self.stack = [Binning(part) for part in tree_leaves(dict(space.spaces) if isinstance(space, Dict) else space)]
        self.parts = nn.ModuleList(self.stack)
        self.size = sum(part.size for part in self.stack)
        self.register_buffer("counts", torch.zeros(STAGES * self.size * BINS))
        self.register_buffer("pending", torch.zeros(STAGES * self.size * BINS), persistent=False)

    def nothing_seen(self, envs: int) -> Tensor:
        return torch.zeros(envs, self.size, dtype=torch.int32, device=self.counts.device)

    def observe(self, observations: Any) -> None:
        for part, batch in zip(self.stack, tree_leaves(observations), strict=True):
            part.observe(batch)

    @torch.no_grad()
    def forward(self, observations: Any, over: Tensor, stage: Tensor, seen: Tensor, share: float) -> Tensor:
        """What each of T steps earns, from T + 1 observations and their stages. Updates `seen`.

        `over` marks the steps that end a life or an episode. These envs are `share` of all.
        """
        parts = [part(batch.flatten(0, 1)) for part, batch in zip(self.stack, tree_leaves(observations), strict=True)]
        bins = torch.cat(parts, -1).unflatten(0, stage.shape)
        goes_on = (~over & (stage[1:] == stage[:-1])).unsqueeze(-1)
        new = torch.empty_like(bins[1:], dtype=torch.bool)
        seen |= 1 << bins[0].int()
        for t, row in enumerate(bins[1:]):
            bits = 1 << row.int()
            # What is there to see at the start is no achievement of the step before it.
            seen.mul_(goes_on[t]).bitwise_or_(bits * ~goes_on[t])
            torch.eq(bits & seen, 0, out=new[t])
            seen |= bits
        # Few pairs are new. Listing them waits for a GPU once in a rollout, and spares a CPU most of the work.
        step, env, feature = new.nonzero(as_tuple=True)
        pairs = (stage[step, env] * self.size + feature) * BINS + bins[step + 1, env, feature]
        # In float64, the order in which a GPU adds does not show in the result.
        worth = 1 / (self.counts[pairs].double() + 1)
        earned = worth.new_zeros(over.numel()).index_add_(0, step * over.shape[1] + env, worth)
        # The trainer takes a mean over the processes, by their shares, and that must be the sum.
        self.pending.zero_().index_add_(0, pairs, torch.full_like(worth, 1 / share, dtype=torch.float32))
        self.has_observed = True
        return earned.sqrt().clamp_max(LARGEST).float().view_as(over)

    def commit(self) -> None:
        self.counts += self.pending.round()
