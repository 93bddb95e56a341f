"""A batch of envs that stops stepping those which are no longer needed."""

from collections.abc import Callable
from contextlib import ExitStack

import numpy as np

from fun.envs.interface import Envs, Step, joined, joined_steps
from fun.envs.spaces import Observation

MOST_PARTS = 16


class ShrinkingEnvs(Envs):
    """A vector env can only step all its members, so this is several small ones. Envs 0 and 1 share one, and so on.

    `make(rows)` builds the part for the envs in that range.
    """

    def __init__(self, make: Callable[[range], Envs], count: int) -> None:
        self.size = 2 * -(-count // (2 * MOST_PARTS))
        with ExitStack() as opened:
            self.parts = []
            for first in range(0, count, self.size):
                self.parts.append(make(range(first, min(first + self.size, count))))
                opened.callback(self.parts[-1].close)
            self._opened = opened.pop_all()

    def _shares(self, rows: np.ndarray) -> list[np.ndarray]:
        return [rows[first : first + self.size] for first in range(0, len(rows), self.size)]

    def reset(self, seeds: np.ndarray) -> Observation:
        """Also brings back all envs."""
        self.running = self.parts
        return joined([part.reset(share) for part, share in zip(self.running, self._shares(seeds), strict=True)])

    def keep(self, needed: np.ndarray) -> np.ndarray:
        """Stops the parts that have no needed env. Gives the rows that are left, counted as in `needed`."""
        kept = np.array([share.any() for share in self._shares(needed)])
        self.running = [part for part, stays in zip(self.running, kept, strict=True) if stays]
        return np.flatnonzero(kept.repeat(self.size)[: len(needed)])

    def send(self, actions: np.ndarray) -> None:
        for part, share in zip(self.running, self._shares(actions), strict=True):
            part.send(share)

    def receive(self) -> Step:
        return joined_steps([part.receive() for part in self.running])

    def close(self) -> None:
        self._opened.close()
