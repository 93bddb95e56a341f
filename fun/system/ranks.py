"""The processes that train one agent under torchrun. Alone, every exchange is a no-op."""

import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import cloudpickle
import torch
import torch.distributed as dist
from torch import Tensor

from fun.errors import FunError, RunError


@contextmanager
def _exchange() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RunError(f"Lost contact with another rank: {str(error).splitlines()[0]}") from error


class Ranks:
    owns_a_group = False  # whether the ranks are what `env.groups` divides the envs into
    leader = 0
    weight = 1.0  # this rank's share of the envs, over the mean share

    def __init__(self) -> None:
        # SLURM and Kubernetes operators set some of these for single processes too; torchrun sets all.
        self.launched = launched = "LOCAL_RANK" in os.environ and "WORLD_SIZE" in os.environ
        self.count = int(os.environ["WORLD_SIZE"]) if launched else 1
        self.rank = int(os.environ["RANK"]) if launched else 0
        self.local_rank = int(os.environ["LOCAL_RANK"]) if launched else 0
        self.local_count = int(os.environ.get("LOCAL_WORLD_SIZE", 1)) if launched else 1

    @property
    def leads(self) -> bool:
        """Whether this rank reads and writes the run folder. No other needs to see it."""
        return self.rank == self.leader

    @contextmanager
    def connected(self) -> Iterator[None]:
        if self.count == 1:
            yield
            return
        # NCCL connects only when a CUDA tensor is first exchanged.
        with _exchange():
            dist.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
        try:
            yield
        finally:
            dist.destroy_process_group()

    def any_gave_up(self, this_one: bool) -> bool:
        """Whether to give up a rollout, as far as that is known without waiting."""
        return this_one

    def average(self, tensors: list[Tensor]) -> None:
        """Replaces each rank's mean over its own envs with the mean over all envs."""
        if self.count == 1:
            return
        if self.weight != 1:
            for tensor in tensors:
                tensor *= self.weight
        self._add_up(tensors)
        for tensor in tensors:
            tensor /= self.count

    def _add_up(self, tensors: list[Tensor]) -> None:
        with _exchange():
            for work in [dist.all_reduce(tensor, async_op=True) for tensor in tensors]:
                work.wait()

    def gather[Value](self, value: Value) -> list[Value]:
        """Every rank's value, on every rank."""
        values = [value] * self.count
        if self.count > 1:
            with _exchange():
                dist.all_gather_object(values, value)
        return values

    def from_leader[Value](self, function: Callable[[], Value]) -> Value:
        """Calls the function on the leader alone. Every rank gets its result, or its error."""
        outcome: Any = None
        if self.leads:
            try:
                outcome = function()
            except FunError as error:
                outcome = error
        if isinstance(outcome := self.broadcast(outcome), FunError):
            raise outcome
        return outcome

    def broadcast[Value](self, value: Value) -> Value:
        """The leader's value, on every rank."""
        if self.count == 1:
            return value
        box = [cloudpickle.dumps(value)]  # settings may hold a class or function that cannot be imported
        with _exchange():
            dist.broadcast_object_list(box, src=self.leader)
        return value if self.leads else pickle.loads(box[0])
