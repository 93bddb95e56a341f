"""The perception of a small grid of category codes, such as MiniGrid's."""

import torch
from gymnasium.spaces import MultiDiscrete
from torch import Tensor, nn

from fun.nets.layers import RELU_GAIN, orthogonal
from fun.nets.perception.base import Perception
from fun.nets.perception.images import normalised_features

CELL_FEATURES = 8


class GridPerception(Perception):
    """Each code has a learned vector, the same in every cell, and two layers read all cells' vectors."""

    offsets: Tensor

    def __init__(self, space: MultiDiscrete, features: int) -> None:
        super().__init__()
        (height, width, channels), categories = space.shape, int(space.nvec.max())
        self.normaliser = None
        self.codes = nn.Embedding(channels * categories, CELL_FEATURES)
        nn.init.normal_(self.codes.weight, std=channels**-0.5)
        self.register_buffer("offsets", categories * torch.arange(channels)[:, None, None], persistent=False)
        self.first = orthogonal(nn.Linear(height * width * CELL_FEATURES, features), RELU_GAIN)
        self.second = orthogonal(nn.Linear(features, features), RELU_GAIN)

    def forward(self, grid: Tensor) -> Tensor:
        cells = self.codes(grid.flatten(1, 2).permute(2, 0, 1) + self.offsets).sum(0)
        return normalised_features(self.second(self.first(cells.flatten(1)).relu()).float()).relu()
