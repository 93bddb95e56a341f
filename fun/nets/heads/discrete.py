"""The heads for choices and switches."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete, MultiBinary, MultiDiscrete
from torch import Tensor
from torch.nn.functional import logsigmoid

from fun.nets.heads.base import ActionHead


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

    def at_random(self, envs: int, mask: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
        return random.integers(self.size, size=envs) if mask is None else (random.random(mask.shape) + mask).argmax(1)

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

    def at_random(self, envs: int, mask: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
        masks = [None] * self.parts if mask is None else np.split(mask, np.cumsum(self.sizes)[:-1], 1)
        return np.stack([part.at_random(envs, own, random) for part, own in zip(self.choices, masks, strict=True)], 1)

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

    def at_random(self, envs: int, mask: np.ndarray | None, random: np.random.Generator) -> np.ndarray:
        return random.integers(2, size=(envs, self.size))

    def probabilities(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()
