"""Linear layers, and which layers may run in low precision."""

from typing import TypeVar

import torch
from torch import nn

RELU_GAIN = 2**0.5
Layer = TypeVar("Layer", nn.Linear, nn.Conv2d)


class Heavy(nn.Module):
    """Marks a module whose matrix products dominate the cost. It casts its input to its weights' type,
    and returns float32, so that heads, cell states, cosines and losses keep full precision."""


def heavy_parameters(model: nn.Module) -> set[nn.Parameter]:
    return {parameter for part in model.modules() if isinstance(part, Heavy) for parameter in part.parameters()}


def set_precision(model: nn.Module, dtype: torch.dtype) -> None:
    for parameter in heavy_parameters(model):
        parameter.data = parameter.data.to(dtype)


def orthogonal(layer: Layer, gain: float = 1.0) -> Layer:
    nn.init.orthogonal_(layer.weight, gain)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer
