"""The dilated LSTM. With a dilation of 1 it is the plain one."""

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fun.nets.layers import HiddenLayers, orthogonal
from fun.objectives.windows import last, window_max, window_sum


class LSTMState(NamedTuple):
    """The latest steps, oldest first, as [steps, B, size]. The last r of them are the r cores."""

    hidden: Tensor
    cell: Tensor
    seen: Tensor  # the watched inputs of the last r − 1 steps


class DilatedLSTM(HiddenLayers):
    """Step t continues from step t − r, so r steps in a row are independent and run as one batch.

    The output is the sum of the last `pool` raw outputs. For the first `watched` inputs, a core reads the maximum
    since its last turn: otherwise a brief event reaches only one core in r.
    """

    def __init__(
        self, inputs: int, size: int, dilation: int = 1, pool: int = 1, forget_bias: float = 0, watched: int = 0
    ) -> None:
        super().__init__()
        self.size, self.dilation, self.pool = size, dilation, pool
        self.watched = watched * (dilation > 1)
        self.history = max(dilation, pool - 1)
        # The gates are input, forget and output, then the candidate.
        self.from_input = orthogonal(nn.Linear(inputs, 4 * size))
        nn.init.constant_(self.from_input.bias[size : 2 * size], forget_bias)
        self.from_hidden = orthogonal(nn.Linear(size, 4 * size, bias=False))

    def initial_state(self, envs: int) -> LSTMState:
        device = self.from_input.weight.device
        return LSTMState(
            torch.zeros(self.history, envs, self.size, device=device),
            torch.zeros(self.dilation, envs, self.size, device=device),
            torch.zeros(self.dilation - 1 if self.watched else 0, envs, self.watched or 1, device=device),
        )

    def forward(self, inputs: Tensor, age: Tensor, state: LSTMState) -> tuple[Tensor, LSTMState]:
        seen = state.seen
        if self.watched:
            seen = torch.cat([seen, inputs[..., : self.watched]])
            inputs = torch.cat([window_max(seen, age, self.dilation), inputs[..., self.watched :]], -1)
            seen = last(seen, self.dilation - 1)
        drives = self.from_input(inputs.to(self.from_input.weight.dtype))
        read: list[Tensor] = []  # the hidden states that the steps start from
        if self.from_hidden.weight.requires_grad and torch.is_grad_enabled():
            drives = _RecurrentGradient.apply(drives, self.from_hidden.weight, read)
        weight = self.from_hidden.weight.detach()
        continues = (age >= self.dilation).unsqueeze(-1).float()
        hiddens, cells = [state.hidden], [state.cell]
        hidden, cell = last(state.hidden, self.dilation), state.cell
        for drive, keep in zip(drives.split(self.dilation), continues.split(self.dilation), strict=True):
            if (cores := drive.shape[0]) < self.dilation:
                hidden, cell = hidden[:cores], cell[:cores]
            hidden = (hidden * keep).to(weight.dtype)
            read.append(hidden.detach())
            hidden, cell = self._step(drive + nn.functional.linear(hidden, weight), cell * keep)
            hiddens.append(hidden)
            cells.append(cell)
        timeline = torch.cat(hiddens)
        output = window_sum(timeline, age, self.pool) if self.pool > 1 else last(timeline, age.shape[0])
        return output, LSTMState(last(timeline, self.history), last(torch.cat(cells[-2:]), self.dilation), seen)

    def _step(self, drive: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        gates, candidate = drive.float().split(3 * self.size, -1)
        write, retain, show = gates.sigmoid().chunk(3, -1)
        cell = torch.addcmul(retain * cell, write, candidate.tanh())
        return show * cell.tanh(), cell


class _RecurrentGradient(torch.autograd.Function):
    """Gives the recurrent weight its gradient in one product over all steps, where autograd would take one per step.

    The recurrent term is added to the drives, so it has their gradient. The loop fills `read` afterwards.
    """

    @staticmethod
    def forward(context: Any, drives: Tensor, weight: Tensor, read: list[Tensor]) -> Tensor:
        context.read = read
        return drives.view_as(drives)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor, Tensor, None]:
        return upstream, upstream.flatten(0, 1).T @ torch.cat(context.read).flatten(0, 1), None
