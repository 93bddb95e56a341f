"""The value heads of one level of the hierarchy."""

import torch
from torch import Tensor, nn

from fun.nets.layers import orthogonal


class Critics(nn.Module):
    """For the task's return, for the intrinsic one under a superior, which depends on the order, and for the bonus."""

    def __init__(self, width: int, has_superior: bool, has_bonus: bool) -> None:
        super().__init__()
        self.extrinsic = orthogonal(nn.Linear(width, 1))
        self.intrinsic = orthogonal(nn.Linear(2 * width, 1), gain=0.1) if has_superior else None
        self.novelty = orthogonal(nn.Linear(width, 1), gain=0.1) if has_bonus else None

    def forward(self, hidden: Tensor, order: Tensor | None) -> dict[str, Tensor]:
        values = {"extrinsic": self.extrinsic(hidden).squeeze(-1)}
        if self.intrinsic and order is not None:
            values["intrinsic"] = self.intrinsic(torch.cat([hidden, order.detach()], -1)).squeeze(-1)
        if self.novelty:
            values["novelty"] = self.novelty(hidden).squeeze(-1)
        return values
