"""The random generators that an env may draw from: its own, and the global ones of numpy and `random`."""

import random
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

    Use it as a context around each call of the env, inside `keeping_globals`.
    """

    def __init__(self, seed: int) -> None:
        self.seed, self._numpy, fresh = seed, np.random.MT19937(seed), random.Random(seed)
        self._python = fresh.getstate()
        self._first_draw: float | None = fresh.random()  # None once the env has drawn

    def __enter__(self) -> None:
        set_bit_generator(self._numpy)
        random.setstate(self._python)

    def __exit__(self, *error: object) -> None:
        # Most envs never draw, and reading the state costs as much as a cheap env's step.
        if random.random() != self._first_draw:
            self._python, self._first_draw = random.getstate(), None

    @property
    def state(self) -> tuple[Any, Any]:
        return self._numpy.state, self._python if self._first_draw is None else None

    def saved(self, state: tuple[Any, Any]) -> tuple[int, Any, Any]:
        """An earlier `state` as plain data, without the thousand numbers of generators that were not used."""
        numpy = plain(state[0])
        return self.seed, None if numpy == plain(np.random.MT19937(self.seed).state) else numpy, state[1]

    @classmethod
    def restored(cls, seed: int, numpy: Any = None, python: Any = None) -> "Globals":
        restored = cls(seed)
        if numpy:
            restored._numpy.state = numpy
        if python:
            restored._python, restored._first_draw = python, None
        return restored
