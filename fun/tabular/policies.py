"""How a level acts on what it has learned.

A policy maps Q and the visit counts, each [goal, state, action], and the steps taken so far to probabilities.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from fun.envs.finite.mdp import greedy, uniform

Policy = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def _experience(visits: np.ndarray) -> np.ndarray:
    """The n by which exploration fades in a state: it counts the action that is known least."""
    return 1 + visits.min(axis=-1, keepdims=True)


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

    def preferences(self, q: np.ndarray, visits: np.ndarray) -> np.ndarray:
        # In units of the largest value, one temperature suits every level and problem.
        return q / (np.abs(q).max() or 1) * _experience(visits) ** self.decay / self.temperature

    def __call__(self, q: np.ndarray, visits: np.ndarray, steps: int) -> np.ndarray:
        return softmax(self.preferences(q, visits), axis=-1)


@dataclass
class NaturalActor(Boltzmann):
    """The natural policy gradient of a softmax with an entropy bonus: θ ← θ + β (Q / temperature − θ).

    β is about 2 / n, which falls faster than the critic's step size, as two time scales require.
    """

    theta: np.ndarray | float = 0.0
    last_experience: np.ndarray | float = 0.0

    def preferences(self, q: np.ndarray, visits: np.ndarray) -> np.ndarray:
        experience = _experience(visits)
        step = 1 - (self.last_experience / experience) ** 2  # all the steps since the last round in one
        theta = self.theta + step * (super().preferences(q, visits) - self.theta)
        self.theta, self.last_experience = theta, experience
        return theta


def frozen(probabilities: np.ndarray) -> Policy:
    return lambda q, visits, steps: probabilities


def swinging(good: np.ndarray, bad: np.ndarray) -> Policy:
    """Changes sides whenever the steps have doubled, and so never converges."""
    return lambda q, visits, steps: good if steps.bit_length() % 2 else bad
