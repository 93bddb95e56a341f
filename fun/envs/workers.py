"""A batch of envs in slices, which worker processes step at the same time."""

import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from typing import Any

import cloudpickle
import numpy as np

from fun.envs.interface import Envs, Step, crash, joined, joined_steps
from fun.envs.spaces import Observation
from fun.errors import FunError, RunError, UserError
from fun.system.children import PARENTS_SIGNALS, end_child, start_child

CLOSING_SECONDS = 2.0

Maker = Callable[[int], Envs]  # from a number of envs


class Worker:
    """A process that calls the methods of its envs. The first request makes them."""

    def __init__(self) -> None:
        self._link, theirs = Pipe()
        self._busy = False
        with theirs:
            code = f"from {__name__} import serve; serve({theirs.fileno()})"
            self.process = start_child(code, subprocess.PIPE, [theirs.fileno()], sys.path)

    def ask(self, method: str, *arguments: Any) -> None:
        if self._busy:  # the last answer was not wanted, and must not pass for this one's
            self.answer()
        self._busy = True
        with suppress(OSError):  # `answer` tells why it has gone
            self._link.send((method, arguments))

    def answer(self) -> Any:
        self._busy = False
        try:
            reply = self._link.recv()
        except (EOFError, OSError) as error:
            status = self.process.wait()
            cause = f"was killed ({signal.strsignal(-status)})" if status < 0 else f"exited with status {status}"
            raise RunError(f"The env crashed: its process {cause}.") from error
        if isinstance(reply, FunError):
            raise reply
        return reply

    def hang_up(self) -> None:
        self._link.close()


class Here:
    """A slice that this process steps itself, while it would otherwise wait."""

    def __init__(self, envs: Envs) -> None:
        self.envs = envs

    def ask(self, method: str, *arguments: Any) -> None:
        self._asked = method, arguments

    def answer(self) -> Any:
        method, arguments = self._asked
        return getattr(self.envs, method)(*arguments)


class Sliced(Envs):
    """Gives what one batch would, for envs that are independent and whose snapshot is a list with one entry each."""

    def __init__(self, make: Maker, count: int, slices: int, one_here: bool) -> None:
        members = np.array_split(np.arange(count), slices)
        self._rows = [slice(int(envs[0]), int(envs[-1]) + 1) for envs in members]
        try:
            pickled = cloudpickle.dumps(make)
        except Exception as error:
            raise UserError(f"The env cannot be sent to another process: {error}") from error
        self.workers: list[Worker] = []
        self._here: list[Here] = []
        try:
            self.workers.extend(Worker() for _ in members[one_here:])
            for worker, envs in zip(self.workers, members[one_here:], strict=True):
                worker.ask("make", pickled, len(envs))
            self._here.extend(Here(make(len(envs))) for envs in members[:one_here])
            for worker in self.workers:
                worker.answer()
        except BaseException:
            self.close()
            raise
        self._slices: list[Here | Worker] = [*self._here, *self.workers]

    def _ask(self, method: str, *for_each_env: Any) -> None:
        for part, rows in zip(self._slices, self._rows, strict=True):
            part.ask(method, *(values[rows] for values in for_each_env))

    def _answers(self) -> list[Any]:
        return [part.answer() for part in self._slices]

    def reset(self, seeds: np.ndarray) -> Observation:
        self._ask("reset", seeds)
        return joined(self._answers())

    def send(self, actions: np.ndarray) -> None:
        self._ask("step", actions)

    def receive(self) -> Step:
        return joined_steps(self._answers())

    def snapshot(self) -> list[Any] | None:
        self._ask("snapshot")
        parts = self._answers()
        return None if None in parts else [saved for part in parts for saved in part]

    def restore(self, snapshot: list[Any]) -> Observation | None:
        self._ask("restore", snapshot)
        parts = self._answers()
        return None if any(part is None for part in parts) else joined(parts)

    def close(self) -> None:
        for worker in self.workers:
            worker.hang_up()
        for worker in self.workers:
            end_child(worker.process, CLOSING_SECONDS)
        for here in self._here:
            here.envs.close()
        self.workers, self._here = [], []


def _end_with_parent() -> None:
    """Even while an env hangs. Nothing is ever written to the standard input, which closes when the parent ends."""
    os.read(0, 1)
    os._exit(0)


def serve(descriptor: int) -> None:
    for number in PARENTS_SIGNALS:
        signal.signal(number, lambda *_: None)  # SIG_IGN would pass to any program that the env starts
    signal.pthread_sigmask(signal.SIG_UNBLOCK, PARENTS_SIGNALS)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    link = Connection(descriptor)
    envs = None
    with suppress(EOFError, OSError):
        while True:
            method, arguments = link.recv()
            try:
                if envs is None:
                    envs, reply = pickle.loads(arguments[0])(arguments[1]), None
                else:
                    reply = getattr(envs, method)(*arguments)
            except Exception as error:
                reply = error if isinstance(error, FunError) else crash(error)
            link.send(reply)
    if envs:
        envs.close()
