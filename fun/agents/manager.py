"""The Manager: sets directions in a latent space of its own."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fun.nets.layers import RELU_GAIN, orthogonal
from fun.nets.lstm import DilatedLSTM, LSTMState
from fun.objectives.directions import unit


class Manager(nn.Module):
    def __init__(self, width: int, extra_inputs: int, dilation: int, horizon: int) -> None:
        super().__init__()
        self.space = orthogonal(nn.Linear(width, width), RELU_GAIN)
        self.lstm = DilatedLSTM(width + extra_inputs, width, dilation, pool=horizon)
        self.critic = orthogonal(nn.Linear(width, 1))

    def latent(self, percept: Tensor) -> Tensor:
        return self.space(percept).relu()

    def forward(self, seen: Tensor, age: Tensor, state: LSTMState) -> tuple[Tensor, Tensor, LSTMState]:
        pooled, state = self.lstm(seen, age, state)
        return unit(pooled), self.critic(pooled).squeeze(-1) / self.lstm.pool, state
