"""Ranks that a run starts for itself, so that each group of envs has a process on a CPU.

A step is many small operations, which threads cannot share out. These ranks talk through socket pairs and shared
memory: unlike torchrun's, they open no port.
"""

import mmap
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import torch
from torch import Tensor

from fun.errors import FunError, RunError, UserError
from fun.system.children import PARENTS_SIGNALS, end_child, start_child
from fun.system.console import described, say
from fun.system.ranks import Ranks

SECONDS_TO_END = 5  # for a process to close its envs
ALIGNMENT = 64  # bytes; the first such block holds the flag of `any_gave_up`


class LocalRanks(Ranks):
    launched, owns_a_group = False, True

    def __init__(self, rank: int, count: int, links: list[Connection], memory_file: int) -> None:
        """The leader has a link to each other process, and each of those one to the leader."""
        self.rank = self.local_rank = rank
        self.count = self.local_count = count
        self._links, self._file = links, memory_file
        self._memory = mmap.mmap(memory_file, ALIGNMENT)

    def any_gave_up(self, this_one: bool) -> bool:
        if this_one:
            self._memory[0] = 1
        return bool(self._memory[0])

    def _add_up(self, tensors: list[Tensor]) -> None:
        tables = self._tables(tensors)
        for tensor, table in zip(tensors, tables, strict=True):
            table[self.rank] = tensor
        self.gather(None)  # all have written
        for tensor, table in zip(tensors, tables, strict=True):
            torch.add(table[0], table[1], out=tensor)
            for row in table[2:]:
                tensor += row
        self.gather(None)  # all have read

    def _tables(self, tensors: list[Tensor]) -> list[Tensor]:
        """For each tensor, shared memory with a row per rank."""
        offsets = [ALIGNMENT]
        for tensor in tensors:
            offsets.append(offsets[-1] + -(-self.count * tensor.nbytes // ALIGNMENT) * ALIGNMENT)
        if offsets[-1] > len(self._memory):
            self.from_leader(lambda: _grow(self._file, offsets[-1]))
            self._memory = mmap.mmap(self._file, offsets[-1])
        return [
            torch.frombuffer(self._memory, dtype=t.dtype, count=self.count * t.numel(), offset=at).view(-1, *t.shape)
            for t, at in zip(tensors, offsets, strict=False)
        ]

    def gather[Value](self, value: Value) -> list[Value]:
        if not self.leads:
            self._send(value)
            return self._receive(self._links[0])
        values = [value, *map(self._receive, self._links)]
        self._send(values)
        return values

    def broadcast[Value](self, value: Value) -> Value:
        return self.gather(value)[0]

    def fail(self, error: FunError) -> None:
        """A process's last message, which the leader raises."""
        self._send(_Failure(error))

    def _send(self, message: Any) -> None:
        # Connection.send would move tensors into /dev/shm, which is small in a container.
        pickled = cloudpickle.dumps(message)
        for link in self._links:
            with suppress(OSError):  # the next `_receive` tells why that rank has gone
                link.send_bytes(pickled)

    def _receive(self, link: Connection) -> Any:
        try:
            message = pickle.loads(link.recv_bytes())
        except (EOFError, OSError) as error:
            raise RunError("Lost contact with another of this run's processes. Did memory run out?") from error
        if isinstance(message, _Failure):
            raise message.error
        return message


class _Failure(NamedTuple):
    error: FunError


def _grow(file: int, size: int) -> None:
    """With real zeros: touching a hole on a full disk would kill the process."""
    try:
        while (present := os.fstat(file).st_size) < size:
            os.pwrite(file, bytes(size - present), present)
    except OSError as error:
        raise RunError(f"Cannot write to {tempfile.gettempdir()}: {error.strerror}.") from error


@contextmanager
def with_processes(count: int, job: Callable[[Ranks], Any]) -> Iterator[Ranks]:
    """Starts `job` as ranks 1 to count − 1, and gives rank 0. The other processes end with the block."""
    try:
        pickled = cloudpickle.dumps(job)  # by value for classes from a notebook or a script
    except Exception as error:
        raise UserError(
            f"The settings cannot be sent to other processes ({described(error)}). Use env.groups=1."
        ) from error
    with ExitStack() as held:
        memory = held.enter_context(tempfile.TemporaryFile()).fileno()
        _grow(memory, ALIGNMENT)
        processes, links = held.enter_context(ExitStack()), []
        for rank in range(1, count):
            ours, theirs = Pipe()
            links.append(held.enter_context(ours))
            with theirs:
                processes.callback(end_child, _start([rank, count, theirs.fileno(), memory], pickled), SECONDS_TO_END)
        del pickled  # it holds a whole checkpoint
        ranks = LocalRanks(0, count, links, memory)
        # That and their closed links tell the others to end.
        held.callback(ranks.any_gave_up, True)
        yield ranks


def _start(arguments: list[int], job: bytes) -> subprocess.Popen:
    # Through a file, so that the leader need not wait while the new process imports torch.
    with tempfile.TemporaryFile() as file:
        file.write(job)
        file.seek(0)
        code = f"from {__name__} import serve; serve(*{arguments})"
        return start_child(code, file, arguments[2:], [*sys.path, Path.cwd()])


def serve(rank: int, count: int, link: int, memory: int) -> None:
    # Unlike a mask, a handler is not passed on to an env's own processes, which may be closed by a signal.
    for number in PARENTS_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, PARENTS_SIGNALS)
    ranks = LocalRanks(rank, count, [Connection(link)], memory)
    try:
        pickle.load(sys.stdin.buffer)(ranks)
    except FunError as error:
        ranks.fail(error)
    except Exception as error:
        say(traceback.format_exc())
        ranks.fail(RunError(f"Process {rank + 1} of {count} crashed with {described(error)}."))
