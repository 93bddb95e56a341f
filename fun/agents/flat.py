"""The baselines with no hierarchy: one LSTM, plain or dilated, on the same perception."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fun.agents.base import Agent, Inputs, Metrics, Rollout
from fun.config import FlatConfig
from fun.envs.interface import Spaces
from fun.nets.layers import orthogonal
from fun.nets.lstm import DilatedLSTM, LSTMState

# An LSTM this much wider than the perception has about as many parameters as FuN's Manager and Worker.
MATCHING_WIDTH = 13 / 8


class OneLSTMAgent(Agent):
    config: FlatConfig

    def __init__(self, config: FlatConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        size = config.hidden or round(MATCHING_WIDTH * config.width)
        inputs, watched = config.width + self.extra_inputs, config.width * config.pool_inputs
        self.lstm = DilatedLSTM(inputs, size, config.dilation, config.dilation, config.forget_bias, watched)

    def initial_state(self, envs: int) -> Any:
        return self.lstm.initial_state(envs)

    def remember(self, inputs: Inputs, state: LSTMState) -> tuple[Tensor, LSTMState]:
        pooled, state = self.lstm(torch.cat([self.perceive(inputs), *self.context(inputs)], -1), inputs.age, state)
        return pooled / self.lstm.pool, state


class FlatOutputs(NamedTuple):
    logits: Tensor
    hidden: Tensor


class FlatAgent(OneLSTMAgent):
    def __init__(self, config: FlatConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        self.policy = orthogonal(nn.Linear(self.lstm.size, spaces.actions), gain=0.01)
        self.critic = orthogonal(nn.Linear(self.lstm.size, 1))

    def forward(self, inputs: Inputs, state: LSTMState) -> tuple[FlatOutputs, LSTMState]:
        hidden, state = self.remember(inputs, state)
        return FlatOutputs(self.policy(hidden), hidden), state

    def values(self, outputs: FlatOutputs) -> dict[str, Tensor]:
        return {"extrinsic": self.critic(outputs.hidden).squeeze(-1)}

    def loss(self, rollout: Rollout) -> tuple[Tensor, Metrics]:
        metrics = Metrics()
        now, then = rollout.before_and_after(self(rollout.inputs, rollout.state)[0])
        value, next_value = self.values(now)["extrinsic"], self.values(then)["extrinsic"]
        advantage, critic_loss = self.critic_loss(
            "extrinsic", rollout, rollout.reward, self.config.discount, value, next_value, metrics
        )
        return self.actor_loss(now.logits, rollout.action, advantage, metrics) + critic_loss, metrics
