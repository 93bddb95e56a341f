"""Linear layers, and the mark that tells the learner how to treat a layer."""

import torch
from torch import nn

RELU_GAIN = 2**0.5


class HiddenLayers(nn.Module):
    """Marks the layers between the observation and the heads. Muon steps their matrices.

    With `low_precision`, they cast their input to their weights' type and return float32, so that heads, cell states,
    cosines and losses keep full precision.
    """

    low_precision = True


def hidden_matrices(model: nn.Module) -> set[nn.Parameter]:
    layers = [layer for part in model.modules() if isinstance(part, HiddenLayers) for layer in part.modules()]
    # Only some rows of an embedding have a gradient, and orthogonalising would move them all.
    dense = [layer for layer in layers if not isinstance(layer, nn.Embedding | nn.EmbeddingBag)]
    return {weight for layer in dense for weight in layer.parameters(recurse=False) if weight.dim() > 1}


def set_precision(model: nn.Module, dtype: torch.dtype) -> None:
    if not isinstance(model, HiddenLayers):
        for part in model.children():
            set_precision(part, dtype)
    elif model.low_precision:
        for parameter in model.parameters():
            parameter.data = parameter.data.to(dtype)


def orthogonal[Layer: (nn.Linear, nn.Conv2d)](layer: Layer, gain: float = 1.0) -> Layer:
    nn.init.orthogonal_(layer.weight, gain)
    if layer.bias is not None:
        nn.init.zeros_(layer.bias)
    return layer
