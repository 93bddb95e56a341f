"""The random generators that an env may draw from: its own, and the global ones of numpy and `random`."""

import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.random.mtrand import get_bit_generator, set_bit_generator
from optree import tree_map

KINDS = (np.random.Generator, np.random.RandomState, random.Random)


def generators_of(env: gym.Env) -> list[Any]:
    """`np_random`, and then any that the env keeps under another name."""
    usual = env.np_random
    return [usual, *(kept for kept in vars(env.unwrapped).values() if type(kept) in KINDS and kept is not usual)]


def state_of(generator: Any) -> Any:
    if isinstance(generator, np.random.Generator):
        return generator.bit_generator.state
    return generator.getstate() if isinstance(generator, random.Random) else generator.get_state(legacy=False)


def set_state(generator: Any, state: Any) -> None:
    if isinstance(generator, np.random.Generator):
        generator.bit_generator.state = state
    elif isinstance(generator, random.Random):
        generator.setstate(state)
    else:
        generator.set_state(state)


def plain(states: Any) -> Any:
    """With lists for arrays, which a checkpoint cannot hold."""
    return tree_map(lambda leaf: leaf.tolist() if isinstance(leaf, np.ndarray | np.generic) else leaf, states)


@contextmanager
def keeping_globals() -> Iterator[None]:
    """The caller's global generators go on after the block as if it had not run."""
    python, bits, numpy = random.getstate(), get_bit_generator(), np.random.get_state(legacy=False)
    try:
        yield
    finally:
        random.setstate(python)
        set_bit_generator(bits)
        if numpy["has_gauss"]:  # which setting the bit generator clears
            np.random.set_state(numpy)


class Globals:
    """One env's own copies of the global generators, so that its draws do not depend on the envs beside it.

    Use it as a context around each call of the env, inside `keeping_globals`. Swapping in Python's generator costs
    more than a cheap env's step, and is left out while `numpy_only` is set.
    """

    def __init__(self, seed: int) -> None:
        self._numpy = np.random.MT19937(0)
        self.numpy_only = self.used_python = False
        self.start(seed)

    def start(self, seed: int) -> None:
        """Each episode seeds them anew, so that one number stands for their state at its start."""
        self.seed, self._numpy_is_seeded = seed, False
        self._python: Any = None

    @property
    def next_seed(self) -> int:
        return zlib.crc32(self.seed.to_bytes(8))

    def __enter__(self) -> None:
        set_bit_generator(self._numpy)
        if not self._numpy_is_seeded:
            np.random.seed(self.seed % 2**32)
            self._numpy_is_seeded = True
        if not self.numpy_only:
            self._python = self._python or random.Random(self.seed).getstate()
            random.setstate(self._python)

    def __exit__(self, *error: object) -> None:
        if not self.numpy_only and (state := random.getstate()) != self._python:
            self._python, self.used_python = state, True
