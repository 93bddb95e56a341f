"""What an agent needs of a distribution over actions."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Space
from torch import Tensor, nn

FORBIDDEN = -1e9  # a masked action's logit; −∞ would make its entropy NaN


class ActionHead(nn.Module, ABC):
    """A network gives `size` scores, which the head turns into `logits`: all that describes the distribution.

    An action's encoding has `size` entries too. The agent reads its previous action that way, and in FuN the
    encoding times the learned effects is the direction in which the action moves the latent.
    """

    size: int
    parts: int  # the separate decisions in one action
    holding_gain = 1e4  # noise that is this much larger decides the action alone

    def __init__(self, space: Space) -> None:
        super().__init__()
        self.space: Any = space

    def forward(self, scores: Tensor, mask: Tensor | None = None) -> Tensor:
        return scores if mask is None else scores.masked_fill(~mask, FORBIDDEN)

    @abstractmethod
    def draw_noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        """[*shape, size]. It is drawn apart from `choose`, as a CUDA graph holds no generator."""

    @abstractmethod
    def choose(self, logits: Tensor, noise: Tensor) -> Tensor:
        """A sample. With a noise of zero, the likeliest action."""

    @abstractmethod
    def log_probability(self, logits: Tensor, action: Tensor) -> Tensor: ...

    @abstractmethod
    def entropy(self, logits: Tensor) -> Tensor: ...

    @abstractmethod
    def encode(self, action: Tensor) -> Tensor: ...

    @abstractmethod
    def expected_encoding(self, logits: Tensor) -> Tensor: ...

    @abstractmethod
    def at_random(self, envs: int, mask: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
        """Uniform actions for the env, drawn on the host."""

    def centre(self, effects: Tensor) -> Tensor:
        """Effects [size, d], shifted so that acting at random has none on average."""
        return effects

    def probabilities(self, logits: Tensor) -> Tensor | None:
        """Of each choice or switch."""
        return None

    def indifferent(self, logits: Tensor) -> Tensor:
        """The logits of acting at random, under the same mask."""
        return logits * (logits == FORBIDDEN)

    def blank(self, envs: int) -> np.ndarray:
        """What stands for the previous action before there is one."""
        return np.zeros((envs, *self.space.shape), np.int64)

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        """Chosen actions as members of the space."""
        return actions
