"""Runs a function of tensors as a CUDA graph."""

from collections.abc import Callable
from typing import Any

import torch
from optree import tree_map

WARM_UP_CALLS = 3


class Graphed:
    """The function must keep its shapes, read nothing on the host and draw no random numbers.

    Every call has the effects of exactly one eager call. The next call overwrites the tensors that it returns.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._calls = 0
        self._stream = torch.cuda.Stream()
        self._graph = torch.cuda.CUDAGraph()

    def __call__(self, *arguments: Any) -> Any:
        self._calls += 1
        if self._calls <= WARM_UP_CALLS:
            return self._warm_up(arguments)
        if self._calls == WARM_UP_CALLS + 1:
            self._arguments = tree_map(torch.clone, arguments)
            # NCCL's watchdog thread makes CUDA calls, which the default mode would take for errors.
            with torch.cuda.graph(self._graph, stream=self._stream, capture_error_mode="thread_local"):
                self._result = self._function(*self._arguments)
        else:
            tree_map(torch.Tensor.copy_, self._arguments, arguments)
        self._graph.replay()
        return self._result

    def _warm_up(self, arguments: tuple) -> Any:
        """Libraries set themselves up on first use, which must happen off the main stream and before capture."""
        torch.cuda.synchronize()
        with torch.cuda.stream(self._stream):
            result = self._function(*arguments)
        torch.cuda.synchronize()
        return result


def graphed_if(wanted: bool, function: Callable[..., Any]) -> Callable[..., Any]:
    return Graphed(function) if wanted else function
