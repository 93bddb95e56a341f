"""The baselines with no hierarchy: one LSTM, plain or dilated, on the same perception."""

from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from fun.agents.base import Agent
from fun.agents.config import AgentConfig, Horizon, Width
from fun.agents.experience import Inputs
from fun.envs.spaces import Spaces
from fun.nets.layers import orthogonal
from fun.nets.lstm import DilatedLSTM, LSTMState

# An LSTM this much wider than the perception has about as many parameters as FuN's Manager and Worker.
MATCHING_WIDTH = 13 / 8


class FlatConfig(AgentConfig):
    hidden: Width | None
    dilation: Horizon

    def floats_per_step(self) -> int:
        # The gradient of the inputs' pooling holds a whole window for each step.
        pooled = 3 * self.dilation * self.pool_inputs * (self.dilation > 1)
        return 40 * max(self.width, self.hidden or 0) + pooled * self.width


class OneLSTMAgent(Agent):
    Config: ClassVar[type[FlatConfig]] = FlatConfig
    config: FlatConfig

    def __init__(self, config: FlatConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        size = config.hidden or round(MATCHING_WIDTH * config.width)
        inputs, watched = config.width + self.extra_inputs, config.width * config.pool_inputs
        self.lstm = DilatedLSTM(inputs, size, config.dilation, config.dilation, config.forget_bias, watched)
        self.novelty_critic = orthogonal(nn.Linear(size, 1), gain=0.1) if self.novelty else None

    def initial_state(self, envs: int) -> Any:
        return self.lstm.initial_state(envs)

    def novelty_values(self, hidden: Tensor) -> dict[str, Tensor]:
        return {"novelty": self.novelty_critic(hidden).squeeze(-1)} if self.novelty_critic else {}

    def remember(self, inputs: Inputs, state: LSTMState) -> tuple[Tensor, LSTMState]:
        pooled, state = self.lstm(torch.cat([self.perceive(inputs), *self.context(inputs)], -1), inputs.age, state)
        return pooled / self.lstm.pool, state


class FlatOutputs(NamedTuple):
    logits: Tensor
    hidden: Tensor


class FlatAgent(OneLSTMAgent):
    def __init__(self, config: FlatConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        self.policy = orthogonal(nn.Linear(self.lstm.size, self.head.size), gain=0.01)
        self.critic = orthogonal(nn.Linear(self.lstm.size, 1))

    def forward(self, inputs: Inputs, state: LSTMState) -> tuple[FlatOutputs, LSTMState]:
        hidden, state = self.remember(inputs, state)
        return FlatOutputs(self.head(self.policy(hidden), inputs.action_mask), hidden), state

    def values(self, outputs: FlatOutputs) -> dict[str, Tensor]:
        return {"extrinsic": self.critic(outputs.hidden).squeeze(-1)} | self.novelty_values(outputs.hidden)
