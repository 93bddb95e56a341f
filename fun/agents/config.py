"""The settings that every agent has. Their meanings and defaults are in configs/shared/agent.yaml."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from torch import nn

from fun.nets.perception.images import CNNSettings
from fun.settings.parts import TARGET, Part, Plugin, plugin_of
from fun.settings.schema import Fraction, NonNegative

Width = Annotated[int, Field(ge=1, le=8192)]
Channels = Annotated[int, Field(ge=1, le=1024)]
Horizon = Annotated[int, Field(ge=1, le=1000)]


def _none_if_unnamed(given: Any) -> Any:
    return None if given == {TARGET: None} else given


class AgentConfig(Part):
    name: str
    perception: Annotated[
        Annotated[Plugin, *plugin_of(nn.Module, "observation_space", "features")] | None,
        BeforeValidator(_none_if_unnamed),
    ] = None
    width: Width
    forget_bias: float
    pool_inputs: bool
    previous_action: bool
    previous_reward: bool
    normalise_previous_reward: bool = False
    normalise_observations: bool
    smallest_deviation: Annotated[float, Field(ge=1e-18)] = 1e-4
    layer_norm: bool
    channels: list[Channels] = Field([16, 32], min_length=2, max_length=2)
    residual_blocks: Annotated[int, Field(ge=0, le=32)] = 0
    normalise_advantages: bool
    discount: Fraction
    gae_lambda: Fraction
    entropy_weight: NonNegative
    value_weight: NonNegative
    novelty_weight: NonNegative = 0

    @property
    def cnn(self) -> CNNSettings:
        return CNNSettings(self.layer_norm, self.channels, self.residual_blocks)

    @property
    def envs_together(self) -> int:
        """The loss treats this many neighbouring envs as a unit, so no split of the batch should part them."""
        return 1

    def check_rollout(self, rollout: int) -> None:
        """Raises a ValueError if a new run could not learn as these settings say from rollouts of this length."""

    def floats_per_step(self) -> int:
        """Roughly what backpropagation keeps per step and env, beyond the perception."""
        return 40 * self.width
