"""What the agents need of a perception."""

from typing import Any

from fun.nets.layers import HiddenLayers
from fun.nets.moments import RunningMoments


class Perception(HiddenLayers):
    """Is called with N observations, as the env gives them, and returns float32 features."""

    normaliser: RunningMoments | None

    def observe(self, observations: Any) -> None:
        """Notes a batch for the running statistics."""
        if self.normaliser:
            self.normaliser.observe(observations)
