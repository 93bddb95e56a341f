"""Chooses the perception that fits an observation."""

from typing import Any

import torch
from gymnasium.spaces import Dict, MultiDiscrete, Space
from torch import Tensor, nn

from fun.envs.spaces import is_image
from fun.nets.perception.base import Perception
from fun.nets.perception.grids import GridPerception
from fun.nets.perception.images import CNNSettings, ImagePerception
from fun.nets.perception.vectors import VectorPerception


def fitting_perception(space: Any, features: int, normalise: bool, cnn: CNNSettings) -> Perception:
    if isinstance(space, Dict):
        return DictPerception(space, features, normalise, cnn)
    if isinstance(space, MultiDiscrete):
        return GridPerception(space, features)
    if is_image(space):
        return ImagePerception(space, features, normalise, cnn)
    return VectorPerception(space.shape[0], features, normalise)


def _is_vector(space: Space) -> bool:
    return len(space.shape or ()) == 1


class DictPerception(Perception):
    """Adds up the features of each image, of each grid, and of all vectors together."""

    def __init__(self, space: Dict, features: int, normalise: bool, cnn: CNNSettings) -> None:
        super().__init__()
        self.vectors = [name for name in sorted(space) if _is_vector(space[name])]
        self.others = [name for name in sorted(space) if name not in self.vectors]
        self.stack = [fitting_perception(space[name], features, normalise, cnn) for name in self.others]
        if size := sum((space[name].shape or (0,))[0] for name in self.vectors):
            self.stack.append(VectorPerception(size, features, normalise))
        self.parts = nn.ModuleList(self.stack)

    def _pair_up(self, observations: dict[str, Tensor]) -> list[tuple[Perception, Tensor]]:
        inputs = [observations[name] for name in self.others]
        if self.vectors:
            inputs.append(torch.cat([observations[name] for name in self.vectors], -1))
        return list(zip(self.stack, inputs, strict=True))

    def observe(self, observations: dict[str, Tensor]) -> None:
        for part, seen in self._pair_up(observations):
            part.observe(seen)

    def forward(self, observations: dict[str, Tensor]) -> Tensor:
        return torch.stack([part(seen) for part, seen in self._pair_up(observations)]).sum(0)
