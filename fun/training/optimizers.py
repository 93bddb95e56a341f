"""Optimizers over one flat vector of weights, with all their state in tensors that a CUDA graph can hold."""

import torch
from torch import Tensor
from torch.optim.adam import adam

EPSILON = 1e-5


class Adam:
    def __init__(self, weights: Tensor) -> None:
        self.state = {"mean": torch.zeros_like(weights), "square": torch.zeros_like(weights)}

    def step(self, weights: Tensor, gradient: Tensor, lr: Tensor, steps_taken: Tensor) -> None:
        mean, square = self.state["mean"], self.state["square"]
        # adam() adds one to the count that it is given.
        adam(
            [weights], [gradient], [mean], [square], [], [steps_taken.clone()], fused=True,
            lr=lr, beta1=0.9, beta2=0.999, eps=EPSILON, weight_decay=0.0, amsgrad=False, maximize=False,
        )  # fmt: skip


class RMSProp:
    """As A3C had it: ε under the root. The average starts at 1, as TensorFlow's does. torch's differs in both."""

    def __init__(self, weights: Tensor) -> None:
        self.state = {"square": torch.ones_like(weights)}

    def step(self, weights: Tensor, gradient: Tensor, lr: Tensor, steps_taken: Tensor) -> None:
        square = self.state["square"].mul_(0.99).addcmul_(gradient, gradient, value=0.01)
        weights.addcmul_(gradient, (square + EPSILON).rsqrt_().mul_(lr), value=-1)


OPTIMIZERS: dict[str, type[Adam | RMSProp]] = {"adam": Adam, "rmsprop": RMSProp}
