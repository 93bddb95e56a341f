"""Which stretches of past play stay in a memory of fixed size, and which are replayed.

A stretch lies on the shelf of the furthest stage that it led to, and shelf 0 has those that led to no reward. Room is
made on the fullest shelf, so common successes never push out a rare one.
"""

import numpy as np

EMPTY = -1
UNPAID_ROOM = 3  # shelf 0 counts as full at this many times the stretches of another
PRIORITY_FLOOR, PRIORITY_POWER = 0.003, 0.6


class Shelves:
    """No result depends on which slot a stretch is in, so a resumed run may fill them in another order."""

    def __init__(self, size: int) -> None:
        self.shelf = np.full(size, EMPTY)
        self.priority = np.zeros(size, np.float32)  # the mean gain when it was last judged
        self.serial = np.zeros(size, np.int64)

    def place(self, shelf: np.ndarray, priority: np.ndarray) -> np.ndarray:
        """The slots for these new stretches."""
        newest_first = np.lexsort((-self.serial, self.shelf))
        shelves = self.shelf[newest_first]
        newer = np.arange(len(shelves)) - shelves.searchsorted(shelves)
        depth = np.where(shelves == EMPTY, np.inf, newer / np.where(shelves == 0, UNPAID_ROOM, 1))
        slots = newest_first[np.argsort(-depth, kind="stable")[: len(shelf)]]
        self.serial[slots] = self.serial.max() + 1 + np.arange(len(slots))
        self.shelf[slots], self.priority[slots] = shelf, priority
        return slots

    def oldest_first(self) -> np.ndarray:
        slots = np.argsort(self.serial)
        return slots[self.shelf[slots] != EMPTY]

    def draw(self, count: int, random: np.random.Generator) -> np.ndarray | None:
        """Different slots, more often those with a large gain or on a bare shelf. None while there are too few."""
        slots = self.oldest_first()
        if len(slots) < count:
            return None
        shelf = self.shelf[slots]
        weight = (self.priority[slots] + PRIORITY_FLOOR) ** PRIORITY_POWER / np.sqrt(np.bincount(shelf)[shelf])
        return random.choice(slots, count, replace=False, p=weight / weight.sum())
