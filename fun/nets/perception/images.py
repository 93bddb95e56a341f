"""The perception of an image."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from fun.nets.chunked import in_chunks
from fun.nets.layers import RELU_GAIN, orthogonal
from fun.nets.moments import RunningMoments
from fun.nets.perception.base import Perception

STRIDE = 4  # of the first convolution
LARGEST_PIXEL = 100.0  # normalised; floats that were constant so far have no scale yet
FEATURE_DEVIATION = 2.0  # of a normalised CNN's output, before its ReLU
BRANCH_GAIN = 0.1  # so that a new residual block is almost the identity


class CNNSettings(NamedTuple):
    layer_norm: bool
    channels: Sequence[int] = (16, 32)  # of the two strided convolutions
    residual_blocks: int = 0  # after each of them


class PixelNormaliser(RunningMoments):
    """`centre` is each pixel's mean, and `scale` divides by twice the overall deviation of what is left.

    Taking off the centre removes the background. One scale serves all pixels, as most of them never vary.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, space: Box) -> None:
        super().__init__(space.shape)
        self.smallest_deviation = 1.0 if space.dtype == np.uint8 else 1e-15
        self.register_buffer("centre", torch.zeros(space.shape))
        self.register_buffer("scale", torch.tensor(1 / 255))

    def commit(self) -> None:
        super().commit()
        self.centre.copy_(self.mean)
        self.scale.copy_(0.5 / self.variance.mean().sqrt().clamp_min(self.smallest_deviation))

    def forward(self, pixels: Tensor) -> Tensor:
        return ((pixels - self.centre) * self.scale).clamp(-LARGEST_PIXEL, LARGEST_PIXEL)


def normalised_features(features: Tensor) -> Tensor:
    return FEATURE_DEVIATION * nn.functional.layer_norm(features, features.shape[1:])


class ResidualBlock(nn.Sequential):
    """As in IMPALA (Espeholt et al. 2018)."""

    def __init__(self, channels: int) -> None:
        super().__init__(
            nn.ReLU(),
            orthogonal(nn.Conv2d(channels, channels, kernel_size=3, padding=1), RELU_GAIN),
            nn.ReLU(inplace=True),
            orthogonal(nn.Conv2d(channels, channels, kernel_size=3, padding=1), BRANCH_GAIN),
        )

    def forward(self, maps: Tensor) -> Tensor:
        return maps + super().forward(maps)


class ImagePerception(Perception):
    """The paper's CNN, with residual blocks if any are asked for, over [N, height, width, channels] of bytes or floats.

    Its output grows with the weights until it saturates the LSTMs' gates. `layer_norm` holds it at one size.
    """

    def __init__(self, space: Box, features: int, normalise: bool, cnn: CNNSettings) -> None:
        super().__init__()
        self.layer_norm, shape, (first, second) = cnn.layer_norm, space.shape, cnn.channels
        height, width = ((((side - 8) // STRIDE + 1) - 4) // 2 + 1 for side in shape[:2])
        self.normaliser: PixelNormaliser | None = PixelNormaliser(space) if normalise else None
        self.convolutions = nn.Sequential(
            orthogonal(nn.Conv2d(shape[2], first, kernel_size=8, stride=STRIDE), RELU_GAIN),
            *(ResidualBlock(first) for _ in range(cnn.residual_blocks)),
            nn.ReLU(inplace=True),
            orthogonal(nn.Conv2d(first, second, kernel_size=4, stride=2), RELU_GAIN),
            *(ResidualBlock(second) for _ in range(cnn.residual_blocks)),
            nn.ReLU(inplace=True),
        ).to(memory_format=torch.channels_last)
        self.linear = orthogonal(nn.Linear(second * height * width, features), RELU_GAIN)

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.linear(in_chunks(self._convolve, self.convolutions.parameters(), pixels)).float()
        return (normalised_features(features) if self.layer_norm else features).relu()

    def _convolve(self, pixels: Tensor) -> Tensor:
        first, *rest = self.convolutions
        assert isinstance(first, nn.Conv2d)
        kernel = first.weight
        if pixels.is_floating_point():
            # bfloat16 holds every byte exactly, but floats must lose their mean first.
            image = (self.normaliser(pixels) if self.normaliser else pixels).to(kernel.dtype)
        else:
            image = pixels.to(kernel.dtype)
            if self.normaliser:
                image -= self.normaliser.centre.to(image.dtype)
            # Scaling the kernel spares a pass over the image.
            kernel = kernel * (self.normaliser.scale if self.normaliser else 1 / 255)
        kernel = kernel.permute(0, 2, 3, 1)
        maps = nn.functional.conv2d(_fold_columns(image), _fold_columns(kernel), first.bias, stride=(STRIDE, 1))
        for layer in rest:
            maps = layer(maps)
        return maps.permute(0, 2, 3, 1).flatten(1)


def _fold_columns(image: Tensor) -> Tensor:
    """[N, height, width, channels] for conv2d, with each stride's columns as channels, and no copy.

    The sums are the same, and the libraries' kernels are faster with more channels.
    """
    columns = image.shape[2] // STRIDE
    return image[:, :, : columns * STRIDE].reshape(*image.shape[:2], columns, -1).permute(0, 3, 1, 2)
