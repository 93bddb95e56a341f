"""How a level acts on what it has learned.

A policy maps Q and the visit counts, each [goal, state, action], and the steps taken so far to probabilities.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fun.tabular.mdp import greedy, uniform

Policy = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def _experience(visits: np.ndarray) -> np.ndarray:
    """The n by which exploration fades in a state: it counts the action that is known least."""
    return 1 + visits.min(axis=-1, keepdims=True)


def _scaled(q: np.ndarray) -> np.ndarray:
    """One temperature then suits every level and problem."""
    return q / (np.abs(q).max() or 1)


@dataclass
class EpsilonGreedy:
    decay: float

    def __call__(self, q: np.ndarray, visits: np.ndarray, steps: int) -> np.ndarray:
        epsilon = _experience(visits) ** -self.decay
        return (1 - epsilon) * greedy(q) + epsilon * uniform(q)


@dataclass
class Boltzmann:
    """If it cools more slowly than Q's noise fades, it settles even where actions tie. ε-greedy does not."""

    temperature: float
    decay: float

    def coldness(self, visits: np.ndarray) -> np.ndarray:
        return _experience(visits) ** self.decay / self.temperature

    def __call__(self, q: np.ndarray, visits: np.ndarray, steps: int) -> np.ndarray:
        return softmax(self.coldness(visits) * _scaled(q), axis=-1)


@dataclass
class NaturalActor(Boltzmann):
    """The natural policy gradient of a softmax adds the critic's Q to the preferences.

    The steps add up to Boltzmann's inverse temperature, so they fall like n^(decay − 1).
    """

    preferences: np.ndarray | float = 0.0
    stepped: np.ndarray | float = 0.0

    def __call__(self, q: np.ndarray, visits: np.ndarray, steps: int) -> np.ndarray:
        total = self.coldness(visits)
        self.preferences = self.preferences + (total - self.stepped) * _scaled(q)
        self.stepped = total
        return softmax(self.preferences, axis=-1)


def frozen(probabilities: np.ndarray) -> Policy:
    return lambda q, visits, steps: probabilities


def swinging(good: np.ndarray, bad: np.ndarray) -> Policy:
    """Changes sides whenever the steps have doubled, and so never converges."""
    return lambda q, visits, steps: good if steps.bit_length() % 2 else bad
