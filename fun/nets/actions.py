"""Action heads: for each kind of action, the distribution that a network's scores stand for."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Space
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

FORBIDDEN = -1e9  # a masked action's logit; −∞ would make its entropy NaN
LOG_ROOT_TAU = 0.5 * math.log(math.tau)


class ActionHead(nn.Module, ABC):
    """A network gives `size` scores, which the head turns into `logits`: all that describes the distribution.

    An action's encoding has `size` entries too. The agent reads its previous action that way, and in FuN the
    encoding times the learned effects is the direction in which the action moves the latent.
    """

    size: int
    parts: int  # the separate decisions in one action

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


def _uniform(shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
    return torch.rand(shape, generator=generator, device=generator.device).clamp_min(torch.finfo().tiny)


class Choice(ActionHead):
    """`Discrete`: a softmax, sampled by Gumbel's argmax, and encoded one-hot."""

    def __init__(self, space: Discrete) -> None:
        super().__init__(space)
        self.size, self.parts = int(space.n), 1

    def draw_noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        return -(-_uniform((*shape, self.size), generator).log()).log()

    def choose(self, logits: Tensor, noise: Tensor) -> Tensor:
        return (logits + noise).argmax(-1)

    def log_probability(self, logits: Tensor, action: Tensor) -> Tensor:
        return logits.log_softmax(-1).gather(-1, action.unsqueeze(-1)).squeeze(-1)

    def entropy(self, logits: Tensor) -> Tensor:
        log_policy = logits.log_softmax(-1)
        return -(log_policy.exp() * log_policy).sum(-1)

    def encode(self, action: Tensor) -> Tensor:
        return (action.unsqueeze(-1) == torch.arange(self.size, device=action.device)).float()

    def expected_encoding(self, logits: Tensor) -> Tensor:
        return logits.softmax(-1)

    def centre(self, effects: Tensor) -> Tensor:
        return effects - effects.mean(0)

    def probabilities(self, logits: Tensor) -> Tensor:
        return self.expected_encoding(logits)


class Choices(ActionHead):
    """`MultiDiscrete`: independent choices, whose scores lie side by side."""

    def __init__(self, space: MultiDiscrete) -> None:
        super().__init__(space)
        self.choices = [Choice(Discrete(count)) for count in space.nvec]
        self.sizes = [choice.size for choice in self.choices]
        self.size, self.parts = sum(self.sizes), len(self.sizes)

    def _each(self, method: Any, *arguments: tuple[Tensor, ...]) -> list[Tensor]:
        return [method(*given) for given in zip(self.choices, *arguments, strict=True)]

    def _split(self, logits: Tensor) -> tuple[Tensor, ...]:
        return logits.split(self.sizes, -1)

    def draw_noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        return torch.cat([choice.draw_noise(shape, generator) for choice in self.choices], -1)

    def choose(self, logits: Tensor, noise: Tensor) -> Tensor:
        return torch.stack(self._each(Choice.choose, self._split(logits), self._split(noise)), -1)

    def log_probability(self, logits: Tensor, action: Tensor) -> Tensor:
        return torch.stack(self._each(Choice.log_probability, self._split(logits), action.unbind(-1))).sum(0)

    def entropy(self, logits: Tensor) -> Tensor:
        return torch.stack(self._each(Choice.entropy, self._split(logits))).sum(0)

    def encode(self, action: Tensor) -> Tensor:
        return torch.cat(self._each(Choice.encode, action.unbind(-1)), -1)

    def expected_encoding(self, logits: Tensor) -> Tensor:
        return torch.cat(self._each(Choice.expected_encoding, self._split(logits)), -1)

    def centre(self, effects: Tensor) -> Tensor:
        return torch.cat(self._each(Choice.centre, effects.split(self.sizes)))

    def probabilities(self, logits: Tensor) -> Tensor:
        return self.expected_encoding(logits)


class Switches(ActionHead):
    """`MultiBinary`: independent Bernoulli draws, encoded as −1 and 1."""

    def __init__(self, space: MultiBinary) -> None:
        super().__init__(space)
        self.size = self.parts = space.shape[0]

    def draw_noise(self, shape: tuple[int, ...], generator: torch.Generator) -> Tensor:
        return _uniform((*shape, self.size), generator).logit()

    def choose(self, logits: Tensor, noise: Tensor) -> Tensor:
        return (logits + noise > 0).long()

    def log_probability(self, logits: Tensor, action: Tensor) -> Tensor:
        return logsigmoid(logits * self.encode(action)).sum(-1)

    def entropy(self, logits: Tensor) -> Tensor:
        return -(logits.sigmoid() * logits + logsigmoid(-logits)).sum(-1)

    def encode(self, action: Tensor) -> Tensor:
        return 2 * action.float() - 1

    def expected_encoding(self, logits: Tensor) -> Tensor:
        return (logits / 2).tanh()

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()


class Gaussian(ActionHead):
    """`Box`: a Gaussian in units in which the bounds are −1 and 1. The env gets the sample clipped to the bounds.

    The logits are the means and then the logs of the deviations, which are learned but the same in every state.
    """

    def __init__(self, space: Box) -> None:
        super().__init__(space)
        self.size = self.parts = space.shape[0]
        self.spread = nn.Parameter(torch.ones(self.size))
        bounded = np.isfinite(space.low) & np.isfinite(space.high)
        low, high = np.where(bounded, [space.low, space.high], [[-1], [1]]).astype(np.float64)
        self.middle, self.radius = (high + low) / 2, (high - low) / 2

    def forward(self, scores: Tensor, mask: Tensor | None = None) -> Tensor:
        # Below 1: clipping hides a wider spread from the return, and the entropy bonus would widen it for ever.
        return torch.cat([scores, logsigmoid(self.spread).expand_as(scores)], -1)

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

    def blank(self, envs: int) -> np.ndarray:
        return np.zeros((envs, self.size), np.float32)

    def to_env(self, actions: np.ndarray) -> np.ndarray:
        return (self.middle + self.radius * actions).astype(np.float32).clip(self.space.low, self.space.high)


def head_for(space: Space) -> ActionHead:
    heads: dict[type, Any] = {Discrete: Choice, MultiDiscrete: Choices, MultiBinary: Switches, Box: Gaussian}
    return heads[type(space)](space)
