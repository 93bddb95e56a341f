"""The baseline with no hierarchy: one LSTM on the same perception."""

from typing import NamedTuple

from torch import Tensor, nn

from fun.agents.base import Agent, Inputs, Metrics, Rollout
from fun.config import FlatConfig
from fun.envs.interface import Spaces
from fun.nets.layers import orthogonal
from fun.nets.lstm import DilatedLSTM, LSTMState

# An LSTM this much wider than the perception has about as many parameters as FuN's Manager and Worker.
MATCHING_WIDTH = 13 / 8


class FlatOutputs(NamedTuple):
    logits: Tensor
    value: Tensor


class FlatAgent(Agent):
    config: FlatConfig

    def __init__(self, config: FlatConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        size = config.hidden or round(MATCHING_WIDTH * config.width)
        self.lstm = DilatedLSTM(config.width + self.extra_inputs, size, config.dilation, pool=config.dilation)
        self.policy = orthogonal(nn.Linear(size, spaces.actions), gain=0.01)
        self.critic = orthogonal(nn.Linear(size, 1))

    def initial_state(self, envs: int) -> LSTMState:
        return self.lstm.initial_state(envs)

    def forward(self, inputs: Inputs, state: LSTMState) -> tuple[FlatOutputs, LSTMState]:
        pooled, state = self.lstm(self.with_extra_inputs(self.perceive(inputs), inputs), inputs.age, state)
        hidden = pooled / self.lstm.pool
        return FlatOutputs(self.policy(hidden), self.critic(hidden).squeeze(-1)), state

    def loss(self, rollout: Rollout) -> tuple[Tensor, Metrics]:
        now, then = rollout.before_and_after(self(rollout.inputs, rollout.state)[0])
        advantage, critic_loss, critic_metrics = self.critic_loss(
            "extrinsic", rollout, rollout.reward, self.config.discount, now.value, then.value
        )
        actor_loss, actor_metrics = self.actor_loss(now.logits, rollout.action, advantage)
        return actor_loss + critic_loss, actor_metrics | critic_metrics
