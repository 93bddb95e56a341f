"""Directions in latent space."""

import torch
from torch import Tensor

SHORTEST = 1e-6


def inverse_length(vector: Tensor) -> Tensor:
    """Zero for a zero vector, with a zero gradient: a still screen gives exactly that."""
    length = torch.linalg.vector_norm(vector, dim=-1)
    return (length > SHORTEST) / length.clamp_min(SHORTEST)


def unit(vector: Tensor) -> Tensor:
    return vector * inverse_length(vector).unsqueeze(-1)


def cosine(first: Tensor, second: Tensor) -> Tensor:
    return torch.linalg.vecdot(first, second) * inverse_length(first) * inverse_length(second)
