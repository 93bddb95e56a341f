"""From an agent's flat actions to the env's own."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Space, Tuple

from fun.envs.gym.nesting import nested, plain_spaces
from fun.errors import UserError

MOST_CHOICES = 4096  # for one entry of a Box of integers


def whole_range(space: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """For a space of whole numbers, each entry's lowest value and how many it can take (a float: it may be 2^64)."""
    if isinstance(space, Discrete | MultiDiscrete):
        return np.asarray(space.start, np.int64), np.asarray(space.n if isinstance(space, Discrete) else space.nvec)
    if isinstance(space, MultiBinary):
        return np.zeros(space.shape, np.int64), np.full(space.shape, 2)
    if isinstance(space, Box) and space.dtype.kind in "biu":
        return space.low.astype(np.int64), space.high.astype(float) - space.low + 1
    return None


class Actions:
    """`space` is what the agent chooses from: all choices, or all continuous values, side by side."""

    space: Any
    _start: Any

    def __init__(self, own: Space) -> None:
        self._own, self._parts = own, [part for _, part in plain_spaces(own)]
        ranges = [found for part in self._parts if (found := whole_range(part)) and found[1].max() <= MOST_CHOICES]
        if isinstance(own, Discrete):
            self.space, self._start = Discrete(own.n), np.int64(own.start)
        elif len(ranges) == len(self._parts):
            starts, counts = (np.concatenate(side, None) for side in zip(*ranges, strict=True))
            self.space = MultiBinary(len(counts)) if isinstance(own, MultiBinary) else MultiDiscrete(counts)
            self._start = starts
        elif all(isinstance(part, Box) and part.dtype.kind == "f" for part in self._parts):
            low, high = (np.concatenate([getattr(p, side) for p in self._parts], None) for side in ("low", "high"))
            self.space = Box(_as_bound(low), _as_bound(high))
        else:
            raise UserError(
                f"The env's actions must be all continuous, or all choices out of at most {MOST_CHOICES}, but they"
                f" are {own}. An ActionWrapper in env.wrappers can translate them."
            )

    @cached_property
    def choices(self) -> int:
        """The length of a mask; 0 if there can be none."""
        found = None if isinstance(self.space, MultiBinary) else whole_range(self.space)
        return int(found[1].sum()) if found else 0

    def flat_mask(self, mask: Any) -> np.ndarray:
        """Gymnasium's masks are nested as the actions are, with an array for each choice."""
        flat = _joined(mask, self._own)
        if len(flat) != self.choices:
            raise ValueError(f"the action mask has {len(flat)} entries, for {self.choices} choices")
        return flat

    def any_of(self, mask: Any) -> Any:
        """A random one of the agent's actions, which the env's mask allows."""
        if mask is None or not self.choices:
            return self.space.sample()
        allowed = (self.flat_mask(mask) != 0).astype(np.int8)
        several = isinstance(self.space, MultiDiscrete)
        return self.space.sample(tuple(np.split(allowed, self.space.nvec.cumsum()[:-1])) if several else allowed)

    def decode(self, actions: np.ndarray) -> list[Any]:
        """A new action for each row."""
        continuous = isinstance(self.space, Box)
        rows = (actions if continuous else actions + self._start).reshape(len(actions), -1)
        columns: list[Any] = []
        for part in self._parts:
            size = math.prod(part.shape)
            values, rows = rows[:, :size].reshape(-1, *part.shape).astype(part.dtype), rows[:, size:]
            if continuous:  # rounding to float32 and back can cross a bound
                values = values.clip(part.low, part.high)
            columns.append(
                values.tolist() if isinstance(part, Discrete) else [values[i, ...] for i in range(len(rows))]
            )
        if self._parts[0] is self._own:
            return columns[0]
        return [nested(self._own, iter(values)) for values in zip(*columns, strict=True)]


def _joined(mask: Any, space: Any) -> np.ndarray:
    if isinstance(mask, dict):
        return np.concatenate([_joined(mask[key], part) for key, part in space.items()])
    if isinstance(mask, np.ndarray) or np.isscalar(mask[0]):
        return np.ravel(mask)
    return np.concatenate(
        [_joined(part, space[i] if isinstance(space, Tuple) else None) for i, part in enumerate(mask)]
    )


def _as_bound(values: np.ndarray) -> np.ndarray:
    """Envs write a type's largest number for "no bound"."""
    endless = np.abs(values.astype(float)) >= np.finfo(np.float32).max
    return np.where(endless, np.copysign(np.inf, values), values).astype(np.float32)
