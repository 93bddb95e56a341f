"""From the env's own observations to an agent's."""

from collections.abc import Sequence
from functools import reduce
from operator import getitem
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Space

from fun.envs import spaces
from fun.envs.gym.actions import Actions
from fun.envs.gym.nesting import Path, plain_spaces
from fun.envs.gym.parts import Channels, Reading, as_grid, as_image, as_vector, as_words
from fun.envs.spaces import MASK, Observation
from fun.errors import UserError

WHOLE = "observation"  # the key of an observation that has no keys of its own, beside a mask


class Observations:
    """`space` is what the agent sees. `masked` are the actions, if the env has a mask for them."""

    space: Space

    def __init__(self, own: Space, masked: Actions | None, flatten: bool, quantise: bool, channels: Channels) -> None:
        self.masked, self.mask_in_info = masked, bool(masked) and not has_mask(own)
        choices = masked.choices if masked else 0
        self.readings: dict[Path, Reading] = {}
        for path, part in plain_spaces(own):
            if not (choices and path[:1] == (MASK,)):
                image = None if flatten and path else as_image(part, channels, quantise)
                other = image or (None if flatten else as_grid(part, channels) or as_words(part))
                self.readings[path] = other or as_vector(part)
        if not self.readings:
            raise UserError(f"The env's observations hold nothing to see: {own}.")
        parts = [reading.space for reading in self.readings.values()]
        self.names: list[str] | None = None
        if choices or (() not in self.readings and any(len(part.shape) > 1 for part in parts)):
            self.names = _names(list(self.readings))
            self.space = Dict(
                dict(zip(self.names, parts, strict=True)) | ({MASK: spaces.mask(choices)} if choices else {})
            )
        else:
            self.space = parts[0] if len(parts) == 1 else spaces.vector(sum(part.shape[0] for part in parts))


def has_mask(space: Space) -> bool:
    return isinstance(space, Dict) and MASK in space.spaces


def _names(paths: list[Path]) -> list[str]:
    names = [MASK]
    for path in paths:
        name = ".".join(map(str, path)) or WHOLE
        while name in names:
            name += "_"
        names.append(name)
    return names[1:]


class Table:
    """Rows of observations. `write` copies, so an env may reuse its buffers."""

    def __init__(self, observations: Observations, rows: int) -> None:
        self._observations, readings = observations, observations.readings
        self._columns = [(path, r.prepare, np.zeros((rows, *r.shape), r.dtype)) for path, r in readings.items()]
        self._masks = np.ones((rows, observations.masked.choices if observations.masked else 0), bool)

    def write(self, row: int, observation: Any, info: dict[str, Any], check: bool = False) -> None:
        """Without `check`, numpy spreads a value that is too small over its row."""
        for path, prepare, column in self._columns:
            value = observation
            for key in path:
                value = value[key]
            if prepare:
                value = prepare(value)
            if check and np.squeeze(value).shape != column[row].squeeze().shape:
                raise ValueError(f"an observation has the shape {np.shape(value)}, but its space {column.shape[1:]}")
            try:
                column[row] = value
            except ValueError:  # an axis of length 1 too many or too few
                column[row] = np.reshape(value, column.shape[1:])
        if masked := self._observations.masked:
            mask = (info if self._observations.mask_in_info else observation).get(MASK)
            self._masks[row] = True if mask is None else masked.flat_mask(mask)

    def write_rows(self, rows: np.ndarray, batch: Any) -> None:
        """For observations that come as a batch, and have no mask."""
        for path, prepare, column in self._columns:
            values = reduce(getitem, path, batch)
            column[rows] = list(map(prepare, values)) if prepare else values

    def read(self, rows: slice | Sequence[int]) -> Observation:
        """New arrays, as the agent takes them."""
        names, readings = self._observations.names, self._observations.readings.values()
        arrays = [
            np.array(reading.convert(column[rows]), reading.space.dtype, order="C")
            for reading, (_, _, column) in zip(readings, self._columns, strict=True)
        ]
        if names is None:
            return arrays[0] if len(arrays) == 1 else np.concatenate(arrays, 1)
        return dict(zip(names, arrays, strict=True)) | ({MASK: self._masks[rows].copy()} if self._masks.size else {})
