"""z_t = f(x_t), for images and for vectors."""

import torch
from torch import Tensor, nn

from fun.nets.chunked import in_chunks
from fun.nets.layers import RELU_GAIN, Heavy, orthogonal
from fun.nets.moments import RunningMoments, Standardiser

STRIDE = 4  # of the first convolution
LARGEST_FEATURE = 5.0
SMALLEST_PIXEL_DEVIATION = 1.0
FEATURE_DEVIATION = 2.0  # of a normalised CNN's output, before its ReLU


class PixelNormaliser(RunningMoments):
    """`centre` is each pixel's mean, and `scale` divides by twice the overall deviation of what is left.

    Taking off the centre removes the background. One scale serves all pixels, as most of them never vary.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__(shape)
        self.register_buffer("centre", torch.zeros(shape))
        self.register_buffer("scale", torch.tensor(1 / 255))

    def commit(self) -> None:
        super().commit()
        self.centre.copy_(self.mean)
        self.scale.copy_(0.5 / self.variance.mean().sqrt().clamp_min(SMALLEST_PIXEL_DEVIATION))


class ImagePerception(Heavy):
    """The paper's CNN, over [N, height, width, channels] from 0 to 255.

    Its output grows with the weights until it saturates the LSTMs' gates. `layer_norm` holds it at one size.
    """

    def __init__(self, shape: tuple[int, ...], features: int, normalise: bool, layer_norm: bool) -> None:
        super().__init__()
        self.layer_norm = layer_norm
        height, width = ((((side - 8) // STRIDE + 1) - 4) // 2 + 1 for side in shape[:2])
        self.normaliser = PixelNormaliser(shape) if normalise else None
        self.convolutions = nn.Sequential(
            orthogonal(nn.Conv2d(shape[2], 16, kernel_size=8, stride=STRIDE), RELU_GAIN),
            nn.ReLU(inplace=True),
            orthogonal(nn.Conv2d(16, 32, kernel_size=4, stride=2), RELU_GAIN),
            nn.ReLU(inplace=True),
        ).to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.linear = orthogonal(nn.Linear(32 * height * width, features), RELU_GAIN)

    def forward(self, pixels: Tensor) -> Tensor:
        features = self.linear(in_chunks(self._convolve, list(self.convolutions.parameters()), pixels)).float()
        if self.layer_norm:
            features = FEATURE_DEVIATION * nn.functional.layer_norm(features, features.shape[1:])
        return features.relu()

    def _convolve(self, pixels: Tensor) -> Tensor:
        first, *rest = self.convolutions
        image = pixels.to(first.weight.dtype, copy=True)
        if self.normaliser:
            image -= self.normaliser.centre.to(image.dtype)
        # Scaling the kernel spares a pass over the image.
        kernel = (first.weight * (self.normaliser.scale if self.normaliser else 1 / 255)).permute(0, 2, 3, 1)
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


class VectorPerception(Heavy):
    """Two layers over [N, size]."""

    def __init__(self, shape: tuple[int, ...], features: int, normalise: bool) -> None:
        super().__init__()
        self.normaliser = Standardiser(shape) if normalise else None
        self.first = orthogonal(nn.Linear(shape[0], features), RELU_GAIN)
        self.second = orthogonal(nn.Linear(features, features), RELU_GAIN)

    def forward(self, vector: Tensor) -> Tensor:
        if self.normaliser:
            vector = self.normaliser(vector).clamp(-LARGEST_FEATURE, LARGEST_FEATURE)
        return self.second(self.first(vector.to(self.first.weight.dtype)).relu()).relu().float()
