"""The head for continuous actions."""

import math

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from fun.nets.heads.base import ActionHead

FURTHEST_MEAN = 1.5  # of a Gaussian whose bounds are −1 and 1
LOG_ROOT_TAU = 0.5 * math.log(math.tau)


class Gaussian(ActionHead):
    """`Box`: a Gaussian in units in which the bounds are −1 and 1. The env gets the sample clipped to the bounds.

    The logits are the means and then the logs of the deviations, which are learned but the same in every state.
    """

    bounded: Tensor
    holding_gain = 1.0  # a larger one would only ever choose the bounds

    def __init__(self, space: Box) -> None:
        super().__init__(space)
        self.size = self.parts = space.shape[0]
        self.spread = nn.Parameter(torch.ones(self.size))
        bounded = np.isfinite(space.low) & np.isfinite(space.high)
        low, high = np.where(bounded, [space.low, space.high], [[-1], [1]]).astype(np.float64)
        self.register_buffer("bounded", torch.from_numpy(bounded), persistent=False)
        self.middle, self.radius = (high + low) / 2, (high - low) / 2

    def forward(self, scores: Tensor, mask: Tensor | None = None) -> Tensor:
        # Far beyond a bound, every sample would be clipped to the same action, and nothing would lead back.
        mean = torch.where(self.bounded, FURTHEST_MEAN * (scores / FURTHEST_MEAN).tanh(), scores)
        # Below 1: clipping hides a wider spread from the return, and the entropy bonus would widen it for ever.
        return torch.cat([mean, logsigmoid(self.spread).expand_as(scores)], -1)

    def draw_noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        return torch.randn(*shape, self.size, generator=generator, device=generator.device)

    def choose(self, logits: Tensor, noise: Tensor) -> Tensor:
        mean, log_deviation = logits.chunk(2, -1)
        return mean + log_deviation.exp() * noise

    def log_probability(self, logits: Tensor, action: Tensor) -> Tensor:
        mean, log_deviation = logits.chunk(2, -1)
        return -(((action - mean) / log_deviation.exp()).square() / 2 + log_deviation + LOG_ROOT_TAU).sum(-1)

    def entropy(self, logits: Tensor) -> Tensor:
        return (logits.chunk(2, -1)[1] + LOG_ROOT_TAU + 0.5).sum(-1)

    def encode(self, action: Tensor) -> Tensor:
        return action.clamp(-1, 1)

    def expected_encoding(self, logits: Tensor) -> Tensor:
        """The mean of the clipped sample: clip(x) = max(x + 1, 0) − max(x − 1, 0) − 1."""
        mean, log_deviation = logits.chunk(2, -1)
        deviation = log_deviation.exp()

        def mean_above(bound: float) -> Tensor:
            z = (mean - bound) / deviation
            return deviation * (z * (1 + (z / math.sqrt(2)).erf()) / 2 + (-z.square() / 2 - LOG_ROOT_TAU).exp())

        return mean_above(-1) - mean_above(1) - 1

    def at_random(self, envs: int, mask: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
        return self.to_env(random.uniform(-1, 1, (envs, self.size)))

    def blank(self, envs: int) -> np.ndarray:
        return np.zeros((envs, self.size), np.float32)

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        return (self.middle + self.radius * actions).astype(np.float32).clip(self.space.low, self.space.high)
