"""A bonus for novelty, from counts. It needs no network, and tells moving things apart by itself.

An observation is a list of features, each in one of 32 bins. A step earns sqrt(Σ 1/N), summed over the pairs of a
feature and a bin that it shows for the first time in its episode. N − 1 counts the episodes that have shown that pair
before, so the bonus fades.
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

BINS = 32  # so that the bins seen of one feature are the bits of an int32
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
            return (BINS / 2 + 4 * self.normaliser(features).asinh()).clamp(0, BINS - 1).int()
        return (features % BINS if self.has_codes else features // (256 // BINS)).int()


class Novelty(Statistic):
    """The counts are the agent's, and shared by all processes. What each env has seen is its collector's."""

    counts: Tensor
    first_bins: Tensor

    def __init__(self, space: Space) -> None:
        super().__init__()
        self.stack = [Binning(part) for part in tree_leaves(dict(space.spaces) if isinstance(space, Dict) else space)]
        self.parts = nn.ModuleList(self.stack)
        self.size = sum(part.size for part in self.stack)
        self.register_buffer("counts", torch.zeros(self.size * BINS))
        self.register_buffer("pending", torch.zeros(self.size * BINS), persistent=False)
        self.register_buffer("first_bins", BINS * torch.arange(self.size), persistent=False)

    def nothing_seen(self, envs: int) -> Tensor:
        return torch.zeros(envs, self.size, dtype=torch.int32, device=self.counts.device)

    def observe(self, observations: Any) -> None:
        for part, batch in zip(self.stack, tree_leaves(observations), strict=True):
            part.observe(batch)

    @torch.no_grad()
    def forward(self, observations: Any, age: Tensor, seen: Tensor, share: float) -> Tensor:
        """What each of T steps earns, from T + 1 observations. Updates `seen`. These envs are `share` of all."""
        parts = [part(batch.flatten(0, 1)) for part, batch in zip(self.stack, tree_leaves(observations), strict=True)]
        bins = torch.cat(parts, -1).unflatten(0, age.shape)
        goes_on, worth, earned = (age > 0).unsqueeze(-1), 1 / (self.counts + 1), []
        self.pending.zero_()
        for t, (row, bits) in enumerate(zip(bins, 1 << bins, strict=True)):
            seen *= goes_on[t]
            if t:
                # The first observation of an episode is no achievement of the step that ended the last.
                new, pairs = ((bits & seen == 0) & goes_on[t]).float(), row + self.first_bins
                earned.append(torch.linalg.vecdot(worth.take(pairs), new))
                self.pending.index_add_(0, pairs.flatten(), new.flatten())
            seen |= bits
        # The trainer takes a mean over the processes, by their shares, and that must be the sum.
        self.pending /= share
        self.has_observed = True
        return torch.stack(earned).sqrt().clamp_max(LARGEST)

    def commit(self) -> None:
        self.counts += self.pending.round()
