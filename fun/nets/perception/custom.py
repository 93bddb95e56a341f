"""A user's network as a perception."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box, Dict, MultiDiscrete, Space
from optree import tree_leaves, tree_map
from torch import Tensor, nn

from fun.envs.spaces import is_image
from fun.errors import UserError
from fun.nets.perception.base import Perception
from fun.nets.perception.images import PixelNormaliser
from fun.nets.perception.vectors import FeatureNormaliser


class Prepared(nn.Module):
    """Brings one array into the form that torch's layers expect, which `space` describes."""

    def __init__(self, given: Any, normalise: bool) -> None:
        super().__init__()
        self.has_codes, self.has_bytes = isinstance(given, MultiDiscrete), given.dtype == np.uint8
        self.normaliser: PixelNormaliser | FeatureNormaliser | None = None
        if self.has_codes:
            self.space: Space = MultiDiscrete(given.nvec)
            return
        self.space = Box(-np.inf, np.inf, (given.shape[-1], *given.shape[:-1]), np.float32)
        if normalise:
            self.normaliser = PixelNormaliser(given) if is_image(given) else FeatureNormaliser(given.shape)

    def forward(self, batch: Tensor) -> Tensor:
        if self.has_codes:
            return batch.long()
        scaled = self.normaliser(batch) if self.normaliser else batch / (255 if self.has_bytes else 1)
        return scaled.movedim(-1, 1).contiguous()


class CustomPerception(Perception):
    """The network is built as `build(observation_space, features)`, and stays in float32."""

    low_precision = False

    def __init__(self, build: Callable[..., nn.Module], space: Any, features: int, normalise: bool) -> None:
        super().__init__()
        parts = dict(space.spaces) if isinstance(space, Dict) else space
        self.prepared = tree_map(lambda part: Prepared(part, normalise), parts)
        self.inputs = nn.ModuleList(tree_leaves(self.prepared))
        spaces = tree_map(lambda part: part.space, self.prepared)
        self.network = build(Dict(spaces) if isinstance(space, Dict) else spaces, features).eval()
        self._try_out(parts, features)

    @torch.no_grad()
    def _try_out(self, parts: Any, features: int) -> None:
        """This also gives lazy layers their weights."""
        name = type(self.network).__name__
        example = tree_map(lambda part: torch.from_numpy(np.zeros((2, *part.shape), part.dtype)), parts)
        try:
            shape = list(self(example).shape)
        except RuntimeError as error:
            shapes = [list(part.space.shape or ()) for part in tree_leaves(self.prepared)]
            raise UserError(f"{name} fails on a batch of observations of shape {shapes}: {error}") from error
        if shape != [2, features]:
            raise UserError(f"{name} must give [N, features], so [2, {features}] for two observations, not {shape}.")

    def observe(self, observations: Any) -> None:
        for part, seen in zip(tree_leaves(self.prepared), tree_leaves(observations), strict=True):
            if part.normaliser:
                part.normaliser.observe(seen)

    def forward(self, observations: Any) -> Tensor:
        return self.network(tree_map(Prepared.__call__, self.prepared, observations))
