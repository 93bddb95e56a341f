"""The perception of a vector."""

from torch import Tensor, nn

from fun.nets.layers import RELU_GAIN, orthogonal
from fun.nets.moments import Standardiser
from fun.nets.perception.base import Perception

LARGEST_FEATURE = 5.0


class FeatureNormaliser(Standardiser):
    def forward(self, batch: Tensor) -> Tensor:
        return super().forward(batch).clamp(-LARGEST_FEATURE, LARGEST_FEATURE)


class VectorPerception(Perception):
    """Two layers over [N, size]."""

    def __init__(self, size: int, features: int, normalise: bool) -> None:
        super().__init__()
        self.normaliser = FeatureNormaliser((size,)) if normalise else None
        self.first = orthogonal(nn.Linear(size, features), RELU_GAIN)
        self.second = orthogonal(nn.Linear(features, features), RELU_GAIN)

    def forward(self, vector: Tensor) -> Tensor:
        if self.normaliser:
            vector = self.normaliser(vector)
        return self.second(self.first(vector.to(self.first.weight.dtype)).relu()).relu().float()
