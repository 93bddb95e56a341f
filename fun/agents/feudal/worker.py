"""The Worker: turns an order into actions."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fun.agents.feudal.config import FeudalConfig
from fun.agents.feudal.critics import Critics
from fun.nets.layers import orthogonal
from fun.nets.lstm import DilatedLSTM, LSTMState
from fun.objectives.directions import unit

GOAL_BESIDE_BIAS = 0.1  # the length of an embedded goal at the start, where the bias has 1


class WorkerOutputs(NamedTuple):
    hidden: Tensor
    action_embeddings: Tensor  # U_t, [T, B, actions, k]


class Worker(nn.Module):
    def __init__(self, config: FeudalConfig, extra_inputs: int, actions: int) -> None:
        super().__init__()
        width, embedding = config.width, config.embedding
        self.lstm = DilatedLSTM(width + extra_inputs, width, forget_bias=config.forget_bias)
        self.embed_actions = orthogonal(nn.Linear(width, actions * embedding), gain=0.1)
        # Without a bias in φ, no goal means no preference, and the gain keeps a goal's length.
        gain = (width / embedding) ** 0.5 * (GOAL_BESIDE_BIAS if config.goal_bias else 1)
        self.embed_goal = orthogonal(nn.Linear(width, embedding, bias=config.goal_bias), gain)
        if config.goal_bias:
            nn.init.constant_(self.embed_goal.bias, embedding**-0.5)
        self.critics = Critics(width, has_superior=True, has_bonus=config.novelty_weight > 0)

    def forward(
        self, percept: Tensor, context: list[Tensor], age: Tensor, state: LSTMState
    ) -> tuple[WorkerOutputs, LSTMState]:
        hidden, state = self.lstm(torch.cat([percept, *context], -1), age, state)
        embeddings = self.embed_actions(hidden).unflatten(-1, (-1, self.embed_goal.out_features))
        return WorkerOutputs(hidden, embeddings), state

    def scores(self, action_embeddings: Tensor, order: Tensor) -> Tensor:
        """U_t w_t, with w_t = φ(order)."""
        return _scores(action_embeddings, self.embed_goal(order))

    def scores_sparing(self, action_embeddings: Tensor, order: Tensor, spared: Tensor) -> Tensor:
        """`scores`, with a gradient only through the part of w_t that is at right angles to φ(spared).

        A step of U_t along that gradient leaves the policy under the order `spared` as it is.
        """
        embedded, axis = self.embed_goal(order), unit(self.embed_goal(spared).detach())
        along = axis * torch.linalg.vecdot(embedded, axis).unsqueeze(-1)
        return _scores(action_embeddings, embedded - along) + _scores(action_embeddings, along).detach()


def _scores(action_embeddings: Tensor, embedded_order: Tensor) -> Tensor:
    return (action_embeddings * embedded_order.unsqueeze(-2)).sum(-1)
