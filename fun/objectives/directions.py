"""Directions in latent space."""

import torch
from torch import Tensor

SHORTEST = 1e-6


def unit(vector: Tensor) -> Tensor:
    """`vector` at length 1. Zero stays zero, with a zero gradient: a still screen gives exactly that."""
    length = torch.linalg.vector_norm(vector, dim=-1, keepdim=True)
    return vector * ((length > SHORTEST) / length.clamp_min(SHORTEST))


def cosine(first: Tensor, second: Tensor) -> Tensor:
    return (unit(first) * unit(second)).sum(-1)
