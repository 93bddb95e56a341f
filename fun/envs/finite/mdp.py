"""Finite MDPs and their exact values.

Policies and action values are [state, action]. A matrix is sparse, dense, or an operator (never formed).
"""

from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator, gcrotmk, splu

from fun.errors import RunError

Matrix = Any
PRECISION = 1e-11  # relative
TIE = 1e-8  # action values this close, relative to the largest, count as equal
SWEEPS = 20
MAX_IMPROVEMENTS = 1000


@dataclass(frozen=True)
class MDP:
    transitions: tuple[Matrix, ...]  # per action: [state, next state]
    reward: np.ndarray  # [state, action]
    goal_rewards: np.ndarray  # [goal, state, action]: what a level that acts here earns under each goal
    discount: float

    def under_goal(self, goal: int) -> MDP:
        """The low-level MDP is one of these per goal, as a goal never changes within it."""
        return replace(self, reward=self.goal_rewards[goal])

    def chain(self, policy: np.ndarray) -> Matrix:
        """P_π = Σ_a π(x, a) P(x' | x, a)"""
        wrap = aslinearoperator if isinstance(self.transitions[0], LinearOperator) else sparse.csr_array
        weights = [wrap(sparse.diags_array(column)) for column in policy.T]
        return reduce(add, (w @ p for w, p in zip(weights, self.transitions, strict=True)))

    def backup(self, values: np.ndarray) -> np.ndarray:
        """Q = r + γ P V"""
        return self.reward + self.discount * np.stack([p @ values for p in self.transitions], axis=1)

    def values(self, policy: np.ndarray) -> np.ndarray:
        """V = (I − γ P_π)⁻¹ r_π"""
        return resolvent(self.chain(policy), self.discount) @ (policy * self.reward).sum(axis=1)

    def optimal_q(self) -> np.ndarray:
        """Policy iteration, until Bellman's equation holds to `PRECISION`."""
        q = self.reward
        for _ in range(MAX_IMPROVEMENTS):
            # Sweeps are far cheaper than solves, and carry the reward across a large map in fewer rounds.
            for _ in range(SWEEPS):
                q = self.backup(q.max(axis=1))
            values = self.values(np.eye(q.shape[1])[q.argmax(axis=1)])
            q = self.backup(values)
            if np.abs(q.max(axis=1) - values).max() <= 100 * PRECISION * np.abs(q).max():
                return q
        raise RunError(f"Policy iteration did not settle at a discount of {self.discount}. Try a lower one.")


def resolvent(chain: Matrix, discount: float) -> Matrix:
    """(I − discount · chain)⁻¹, formed only if the chain is already dense."""
    size = chain.shape[0]
    if isinstance(chain, np.ndarray):
        return np.linalg.inv(np.eye(size) - discount * chain)
    identity = sparse.eye_array(size)
    if sparse.issparse(chain):
        factors = splu(sparse.csc_array(identity - discount * chain))
        solve = factors.solve
        return LinearOperator(chain.shape, solve, lambda b: solve(b, "T"), matmat=solve, dtype=float)
    system = aslinearoperator(identity) - discount * chain

    def iterate(right_side: np.ndarray) -> np.ndarray:
        # Restarted GMRES stalls on long corridors.
        solution, failed = gcrotmk(system, right_side, rtol=PRECISION, m=40, maxiter=200)
        if failed:
            raise RunError(f"The linear solver did not settle at a discount of {discount}. Try a lower one.")
        return solution

    return LinearOperator(chain.shape, iterate, dtype=float)


def best_actions(q: np.ndarray, tie: float = TIE) -> np.ndarray:
    return q >= q.max(axis=-1, keepdims=True) - tie * np.abs(q).max()


def greedy(q: np.ndarray) -> np.ndarray:
    """Uniform over the best actions, along the last axis."""
    best = best_actions(q)
    return best / best.sum(axis=-1, keepdims=True)


def uniform(like: np.ndarray) -> np.ndarray:
    return np.full(like.shape, 1 / like.shape[-1])


def relative_error(estimate: np.ndarray, exact: np.ndarray) -> float:
    """The largest distance, over the largest exact value; the distance itself where all of those are 0."""
    return float(np.abs(estimate - exact).max() / (np.abs(exact).max() or 1))
