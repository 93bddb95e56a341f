"""A perception for vectors, with residual layers.

fun train env=compass agent.perception._target_=examples.residual_net.ResidualNet +agent.perception.depth=3
"""

from gymnasium.spaces import Box
from torch import Tensor, nn


class ResidualNet(nn.Module):
    def __init__(self, observation_space: Box, features: int, depth: int = 2) -> None:
        super().__init__()
        self.first = nn.Linear(observation_space.shape[0], features)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.LayerNorm(features), nn.ReLU(), nn.Linear(features, features)) for _ in range(depth)
        )

    def forward(self, observations: Tensor) -> Tensor:
        features = self.first(observations)
        for block in self.blocks:
            features = features + block(features)
        return features.relu()
