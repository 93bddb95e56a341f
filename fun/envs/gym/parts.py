"""What becomes of each plain space in an observation: a vector, an image or a grid."""

import re
import zlib
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, flatdim, flatten

from fun.envs import spaces
from fun.envs.gym.actions import whole_range
from fun.envs.spaces import SMALLEST_IMAGE
from fun.errors import UserError

MOST_CODES = 256
TEXT_FEATURES = 64

Channels = Literal["auto", "first", "last", "shorter"]


class Reading(NamedTuple):
    """The env's values are copied into the rows of a table, and then converted all at once."""

    space: Any  # the agent's
    shape: Any  # of a row
    dtype: Any
    convert: Callable[[np.ndarray], np.ndarray]  # its result may be a view
    prepare: Callable[[Any], Any] | None = None  # for a value that is no array


def as_vector(space: Any) -> Reading:
    """What Gymnasium's `flatten` gives."""
    if isinstance(space, Discrete | MultiDiscrete):
        start, counts = (side.ravel().astype(np.int64) for side in whole_range(space) or ())
        convert = partial(_one_hot, start, counts, counts.cumsum() - counts)
        return Reading(spaces.vector(flatdim(space)), space.shape, np.int64, convert)
    if isinstance(space, Box | MultiBinary):
        return Reading(spaces.vector(flatdim(space)), space.shape, np.float32, _flat)
    try:
        size = flatdim(space)
    except (NotImplementedError, ValueError) as error:
        raise UserError(
            f"The env's observations must have a fixed size, but they hold {space}."
            " An ObservationWrapper in env.wrappers can pad it or leave it out."
        ) from error
    return Reading(spaces.vector(size), (size,), np.float32, _flat, partial(flatten, space))


def _flat(rows: np.ndarray) -> np.ndarray:
    return rows.reshape(len(rows), -1)


def _codes(start: np.ndarray, counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    codes = rows - start
    if (outside := (codes < 0) | (codes >= counts)).any():
        raise ValueError(f"an observation holds {rows[outside][0]}, which is outside the observation space")
    return codes


def _one_hot(start: np.ndarray, counts: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> np.ndarray:
    vectors = np.zeros((len(rows), offsets[-1] + counts[-1]), np.float32)
    vectors[np.arange(len(rows))[:, None], _codes(start, counts, _flat(rows)) + offsets] = 1
    return vectors


def as_words(space: Any) -> Reading | None:
    if space.dtype is None or space.dtype.kind != "U":
        return None
    return Reading(spaces.vector(TEXT_FEATURES), (TEXT_FEATURES,), np.float32, _flat, _bag_of_words)


@lru_cache(maxsize=4096)
def _bag_of_words(text: str) -> np.ndarray:
    """Pairs tell "red ball, blue key" from "blue ball, red key". Each term has two slots, so few terms look alike."""
    words = re.findall(r"\w+", text.lower())
    bag = np.zeros(TEXT_FEATURES, np.float32)
    for term in [*words, *map(" ".join, pairwise(words))]:
        for slot in divmod(zlib.crc32(term.encode()), TEXT_FEATURES):
            bag[slot % TEXT_FEATURES] += 1
    return bag


def as_image(space: Any, channels: Channels, quantise: bool) -> Reading | None:
    if not isinstance(space, Box) or not 2 <= len(space.shape) <= 4 or (quantise and not space.is_bounded()):
        return None
    arrange = partial(_channels_last, _has_channels_first(space.shape, channels))
    shape = arrange(space.low[None]).shape[1:]
    if min(shape[:2]) < SMALLEST_IMAGE:
        return None
    low, high = float(space.low.min()), float(space.high.max())
    # The CNN divides bytes by 255, which would leave little of a picture of zeros and ones.
    if space.dtype == np.uint8 and (quantise or high > 127):
        return Reading(spaces.image(shape), space.shape, np.uint8, arrange)
    if not quantise:
        return Reading(spaces.image(shape, np.float32), space.shape, np.float32, arrange)

    def rounded(rows: np.ndarray) -> np.ndarray:
        return arrange(np.rint((rows - low) * (255 / (high - low))).clip(0, 255))

    return Reading(spaces.image(shape), space.shape, space.dtype, rounded)


def as_grid(space: Any, channels: Channels) -> Reading | None:
    found = whole_range(space)
    if not found or len(space.shape) not in (2, 3) or found[1].max() > MOST_CODES:
        return None
    arrange = partial(_channels_last, _has_channels_first(space.shape, channels))
    shape = arrange(found[0][None]).shape[1:]
    if min(shape[:2]) < 2 or (isinstance(space, Box) and max(shape[:2]) >= SMALLEST_IMAGE):
        return None
    # One start for all cells, so that a code means the same everywhere.
    start = found[0].min()
    count = int((found[0] + found[1]).max() - start)
    if count > MOST_CODES:
        return None
    if space.dtype == np.uint8 and count == MOST_CODES:  # every byte is a code
        return Reading(spaces.grid(shape, count), space.shape, np.uint8, arrange)
    codes = partial(_codes, start, np.array(count))
    return Reading(spaces.grid(shape, count), space.shape, np.int64, lambda rows: arrange(codes(rows)))


def _has_channels_first(shape: tuple[int, ...], channels: Channels) -> bool:
    """Of the last three axes. An axis before them is a stack of frames."""
    if len(shape) == 2 or channels in ("first", "last"):
        return len(shape) > 2 and channels == "first"
    first, middle, last = shape[-3:]
    if channels == "shorter":
        return len(shape) == 3 and first < last
    large = [min(sides) >= SMALLEST_IMAGE for sides in ((middle, last), (first, middle))]
    for if_first, if_last in (large, (middle == last, first == middle), (first in (1, 3, 4), last in (1, 3, 4))):
        if if_first != if_last:
            return if_first
    if all(large):
        raise UserError(
            f"An image of shape {shape} can have {first} channels or {last}."
            " Say where they are, with env.channels=first or env.channels=last."
        )
    return False  # a grid's perception reads every cell, whichever axis it is on


def _channels_last(channels_first: bool, rows: np.ndarray) -> np.ndarray:
    """Rows of [H, W], [H, W, C] or [C, H, W], or stacks of the last two, as [rows, H, W, channels]."""
    if channels_first:
        rows = np.moveaxis(rows, -3, -1)
    if rows.ndim == 5:
        rows = np.moveaxis(rows, 1, 3)
    return rows.reshape(*rows.shape[:3], -1)
