"""Runs a per-sample network over a large CPU batch in chunks, on a pool of threads.

torch's own threads wait for each other by spinning after every operation. That is up to 30 times slower as soon
as another process wants a core, and its sums depend on the number of threads. Whole chunks need no such waiting,
stay in the cache, and add up in a fixed order.
"""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

CHUNK = 84

_map: Callable[..., Any] = map


def use_threads(count: int) -> None:
    global _map
    torch.set_num_threads(1)
    _map = ThreadPoolExecutor(count, initializer=torch.set_num_threads, initargs=(1,)).map if count > 1 else map


def in_chunks(network: Callable[[Tensor], Tensor], parameters: Iterable[Tensor], batch: Tensor) -> Tensor:
    """`network(batch)`, differentiable in `parameters`."""
    if batch.device.type != "cpu" or not torch.is_grad_enabled() or len(batch) <= CHUNK:
        return network(batch)
    return _InChunks.apply(network, batch, *(parameter for parameter in parameters if parameter.requires_grad))


class _InChunks(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, network: Callable[[Tensor], Tensor], batch: Tensor, *parameters: Tensor) -> Tensor:
        context.parameters = parameters
        context.outputs = list(_map(torch.enable_grad()(network), batch.split(CHUNK)))
        return torch.cat(context.outputs)

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        def gradients(output: Tensor, slope: Tensor) -> Sequence[Tensor]:
            return torch.autograd.grad(output, context.parameters, slope)

        by_chunk = _map(gradients, context.outputs, upstream.split(CHUNK))
        return None, None, *(torch.stack(parts).sum(0) for parts in zip(*by_chunk, strict=True))
