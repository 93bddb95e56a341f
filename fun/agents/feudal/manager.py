"""A Manager: sets goals in a latent space of its own."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn

from fun.agents.feudal.config import FeudalConfig
from fun.agents.feudal.critics import Critics
from fun.agents.feudal.goal_rules import GOAL_RULES
from fun.nets.layers import RELU_GAIN, orthogonal
from fun.nets.lstm import DilatedLSTM, LSTMState
from fun.objectives.directions import unit
from fun.objectives.windows import last, window_sum

FIRST_EFFECT = 0.02  # small, so that the optimizer soon turns the effects

# Replaces the goals [T, B, d] that a Manager hands down.
Steer = Callable[[Tensor], Tensor]


class ManagerState(NamedTuple):
    lstm: LSTMState
    origins: Tensor  # of the last c − 1 steps
    goals: Tensor  # likewise


class ManagerOutputs(NamedTuple):
    latent: Tensor  # s_t
    hidden: Tensor  # ĝ_t / c
    intent: Tensor  # the Manager's own goal, ĝ_t / ‖ĝ_t‖
    goal: Tensor  # g_t: the intent, unless exploration or an experiment replaced it
    order: Tensor  # the sum of the last c goals, which the level below sees


class Manager(nn.Module):
    def __init__(self, config: FeudalConfig, level: int, extra_inputs: int, actions: int) -> None:
        """Level 0 commands the Worker. Every level but the top also reads the order from above."""
        super().__init__()
        self.config, self.horizon, self.rule = config, config.horizons[level], GOAL_RULES[config.goal_rule]
        width, has_superior = config.width, level < len(config.horizons) - 1
        dilation = (config.dilations or config.horizons)[level]
        self.space = orthogonal(nn.Linear(width, width), RELU_GAIN)
        inputs = width + extra_inputs + width * has_superior
        self.lstm = DilatedLSTM(inputs, width, dilation, self.horizon, config.forget_bias, width * config.pool_inputs)
        self.critics = Critics(width, has_superior, has_bonus=config.novelty_weight > 0)
        self.effects = nn.Parameter(FIRST_EFFECT * torch.randn(actions, width)) if config.control_weight else None

    def initial_state(self, envs: int) -> ManagerState:
        origins, goals = torch.zeros(2, self.horizon - 1, envs, self.config.width, device=self.space.weight.device)
        return ManagerState(self.lstm.initial_state(envs), origins, goals)

    def origin(self, latent: Tensor) -> Tensor:
        """What a goal is measured from."""
        return torch.zeros_like(latent) if self.config.absolute_goals else latent.detach()

    def forward(
        self,
        percept: Tensor,
        context: list[Tensor],
        age: Tensor,
        noise: Tensor,
        state: ManagerState,
        steer: Steer | None,
    ) -> tuple[ManagerOutputs, ManagerState]:
        if self.config.latent == "linear":
            # Under the control loss this latent keeps only what the actions move, so the LSTM reads the percept.
            latent, view = self.space(percept), percept
        else:
            latent = view = self.space(percept).relu()
        pooled, lstm_state = self.lstm(torch.cat([view, *context], -1), age, state.lstm)
        intent = unit(pooled)
        goal = self.rule.explore(intent, noise)
        if steer:
            goal = steer(goal)
        goals = torch.cat([state.goals, self.rule.hand_down(goal)])
        origins = torch.cat([state.origins, self.origin(latent)])
        order = window_sum(goals, age, self.horizon)
        if self.config.normalise_goal_sum:
            order = unit(order)
        kept = self.horizon - 1
        outputs = ManagerOutputs(latent, pooled / self.horizon, intent, goal, order)
        return outputs, ManagerState(lstm_state, last(origins, kept), last(goals, kept))
