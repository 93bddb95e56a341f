"""Running statistics that change only between updates, so that acting and learning see the same ones."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn


class Statistic(nn.Module, ABC):
    """Notes a batch in `pending`. The trainer averages that over the processes, and then calls `commit`."""

    pending: Tensor
    has_observed = False

    @abstractmethod
    def commit(self) -> None: ...


class RunningMoments(Statistic):
    """Batches weigh the same until there are `memory` of them; from then on older ones fade."""

    batches: Tensor
    moments: Tensor

    def __init__(self, shape: tuple[int, ...] = (), memory: int = 2**62) -> None:
        super().__init__()
        self.memory = memory
        # The mean and the mean square. Their difference cancels, hence float64.
        standard = torch.stack([torch.zeros(shape), torch.ones(shape)]).double()
        self.register_buffer("batches", torch.zeros((), dtype=torch.float64))
        self.register_buffer("moments", standard)
        self.register_buffer("pending", standard.clone(), persistent=False)

    @property
    def mean(self) -> Tensor:
        return self.moments[0].float()

    @property
    def variance(self) -> Tensor:
        return (self.moments[1] - self.moments[0].square()).clamp_min(0).float()

    @torch.no_grad()
    def observe(self, batch: Tensor) -> None:
        self.has_observed = True
        samples = batch.reshape(-1, *self.moments.shape[1:]).to(torch.float64, copy=True)
        torch.sum(samples, 0, out=self.pending[0])
        torch.sum(samples.square_(), 0, out=self.pending[1])
        self.pending /= len(samples)

    def commit(self) -> None:
        self.batches += 1
        self.moments.lerp_(self.pending, 1 / self.batches.clamp_max(self.memory))


class Standardiser(RunningMoments):
    """Centres each feature and scales it to a deviation of 1."""

    smallest_deviation = 1e-4

    def forward(self, batch: Tensor) -> Tensor:
        return (batch - self.mean) * (self.variance + self.smallest_deviation**2).rsqrt()
