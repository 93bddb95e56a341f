"""Optimizers over one flat vector of weights, with all their state in tensors that a CUDA graph can hold."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

EPSILON = 1e-5
MOMENTUM = 0.9
# Keller Jordan's quintic, which drives every singular value towards 1.
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
NEWTON_SCHULZ_STEPS = 3
MUON_STEP = 0.4  # the root mean square of an orthogonal step, in learning rates; Adam's is about 0.2


class Piece(NamedTuple):
    """One parameter of the flat vector."""

    shape: torch.Size
    dtype: torch.dtype  # in which the agent computes with it
    is_hidden_matrix: bool


class Adam:
    def __init__(self, weights: Tensor, pieces: list[Piece]) -> None:
        self.state = {"mean": torch.zeros_like(weights), "square": torch.zeros_like(weights)}

    def step(self, weights: Tensor, gradient: Tensor, lr: Tensor, steps_taken: Tensor) -> None:
        _adam([(weights, gradient, self.state["mean"], self.state["square"])], lr, steps_taken)


def _adam(parts: list[tuple[Tensor, ...]], lr: Tensor, steps_taken: Tensor) -> None:
    weights, gradients, means, squares = map(list, zip(*parts, strict=True))
    # adam() adds one to the counts that it is given.
    adam(
        weights, gradients, means, squares, [], [steps_taken.clone() for _ in parts], fused=True,
        lr=lr, beta1=MOMENTUM, beta2=0.999, eps=EPSILON, weight_decay=0.0, amsgrad=False, maximize=False,
    )  # fmt: skip


class Muon(Adam):
    """Steps each hidden matrix along its orthogonalised momentum, so that weak directions learn as fast as strong
    ones. The rest learns by Adam. torch's Muon reads the learning rate on the host, which a graph cannot."""

    def __init__(self, weights: Tensor, pieces: list[Piece]) -> None:
        super().__init__(weights, pieces)
        self.pieces = pieces

    def step(self, weights: Tensor, gradient: Tensor, lr: Tensor, steps_taken: Tensor) -> None:
        sizes, rest = [piece.shape.numel() for piece in self.pieces], []
        flats = (weights, gradient, self.state["mean"], self.state["square"])
        for piece, parts in zip(self.pieces, zip(*(flat.split(sizes) for flat in flats), strict=True), strict=True):
            if piece.is_hidden_matrix:
                matrix, slope, momentum = (part.view(piece.shape[0], -1) for part in parts[:3])
                direction = orthogonalised(momentum.lerp_(slope, 1 - MOMENTUM).to(piece.dtype))
                matrix.addcmul_(direction, lr, value=-MUON_STEP * math.sqrt(max(matrix.shape)))
            else:
                rest.append(parts)
        _adam(rest, lr, steps_taken)


def orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and all but the weakest singular values near 1."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / matrix.norm().clamp_min(1e-12)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


class RMSProp:
    """As A3C had it: ε under the root. The average starts at 1, as TensorFlow's does. torch's differs in both."""

    def __init__(self, weights: Tensor, pieces: list[Piece]) -> None:
        self.state = {"square": torch.ones_like(weights)}

    def step(self, weights: Tensor, gradient: Tensor, lr: Tensor, steps_taken: Tensor) -> None:
        square = self.state["square"].mul_(0.99).addcmul_(gradient, gradient, value=0.01)
        weights.addcmul_(gradient, (square + EPSILON).rsqrt_().mul_(lr), value=-1)


OPTIMIZERS: dict[str, type[Adam | RMSProp]] = {"muon": Muon, "adam": Adam, "rmsprop": RMSProp}
