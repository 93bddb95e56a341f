"""Theorem 1: how far the high-level MDP moves when the low-level policy does."""

from dataclasses import dataclass

import numpy as np

from fun.envs.finite.mdp import uniform
from fun.tabular.hierarchy import DENSE_STATES, Hierarchy

MIXTURES = np.logspace(0, -4, 5)
PROBED_STATES = 16  # rows of P^h to compare where it is too large to form


@dataclass(frozen=True)
class Stability:
    """Distances in the maximum norm, one per mixture."""

    policy: np.ndarray
    distances: dict[str, np.ndarray]
    slopes: dict[str, float]  # no distance may exceed its slope times the policy's

    def share_of_bound(self) -> float:
        tiny = 1e-6  # lets rounding pass where a bound is 0
        return max(float((d / (self.slopes[k] * self.policy + tiny)).max()) for k, d in self.distances.items())


def measure_stability(hierarchy: Hierarchy, limit: np.ndarray) -> Stability:
    """Mixes less and less of the uniform policy into the low-level policy `limit`."""
    states = limit.shape[1]
    probed = np.arange(0, states, 1 if states <= DENSE_STATES else states // PROBED_STATES)
    probes = (np.arange(states)[:, None] == probed).astype(float)

    def high_level(policies: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        mdp = hierarchy.lift(0, hierarchy.shallow, policies)
        rows = np.stack([p.T @ probes for p in mdp.transitions])  # [goal, next state, probe]
        return rows, mdp.reward, mdp.backup(mdp.values(uniform(mdp.reward)))

    at_limit = high_level(limit)
    table = []
    for share in MIXTURES:
        policies = (1 - share) * limit + share * uniform(limit)
        p, r, q = (np.abs(a - b) for a, b in zip(high_level(policies), at_limit, strict=True))
        table.append((np.abs(policies - limit).sum(axis=2).max(), p.sum(axis=1).max(), r.max(), q.max()))
    policy, *distances = np.array(table).T
    slopes = _slopes(hierarchy)
    return Stability(policy, dict(zip(slopes, distances, strict=True)), slopes)


def _slopes(hierarchy: Hierarchy) -> dict[str, float]:
    """From A⁻¹ − B⁻¹ = A⁻¹ (B − A) B⁻¹ and ‖(I − γ P)⁻¹‖ = 1 / (1 − γ)."""
    gamma, high_gamma = hierarchy.discounts[:2]
    largest_reward = np.abs(hierarchy.shallow.reward).max() / (1 - gamma)
    largest_value = largest_reward / (1 - high_gamma)
    p = gamma / (1 - gamma)
    r = largest_reward / (1 - gamma)
    return {"P": p, "r": r, "Q": (r + high_gamma * p * largest_value) / (1 - high_gamma)}
