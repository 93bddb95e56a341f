"""The feudal construction: an MDP and a policy for each goal give the MDP one level up."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from fun.envs.finite.mdp import MDP, greedy, resolvent

# Up to here P^h is formed. Beyond, it would take gigabytes, and is applied through a sparse factorisation.
DENSE_STATES = 1024


def lift(mdp: MDP, policies: np.ndarray, discount: float, discounted_sum: bool = False) -> MDP:
    """The high-level MDP under `policies` [goal, state, action]. Its actions are the goals.

    The goals' rewards are summed over an episode just as the task's is, so the result can be lifted again.
    """
    gamma, states = mdp.discount, len(mdp.reward)
    rewards = np.concatenate([mdp.goal_rewards, mdp.reward[None]])
    transitions, sums = [], []
    for policy in policies:
        chain = mdp.chain(policy)
        visits = resolvent(chain, gamma)
        # P^h = (1 − γ)(I − γ P_ω)⁻¹
        transitions.append((1 - gamma) * (visits @ np.eye(states) if states <= DENSE_STATES else visits))
        # r^h = (I − γ P_ω)⁻¹ r_ω, with γ² for the discounted sum
        weights = resolvent(chain, gamma**2) if discounted_sum else visits
        sums.append((weights @ (policy * rewards).sum(axis=2).T).T)
    lifted = np.stack(sums, axis=2)
    return MDP(tuple(transitions), lifted[-1], lifted[:-1], discount)


def level_discounts(gamma: float, high_gamma: float | None, levels: int) -> tuple[float, ...]:
    """From the lowest level up. Unless it is given, γ^h = γ^(1/γ) with the γ of the level below."""
    discounts = [gamma]
    while len(discounts) < levels:
        below = discounts[-1]  # from a small γ, it soon rounds to 0
        discounts.append(high_gamma or (below ** (1 / below) if below else 0.0))
    return tuple(discounts)


def optimal_goal_q(mdp: MDP) -> np.ndarray:
    """[goal, state, action]"""
    return np.stack([mdp.under_goal(goal).optimal_q() for goal in range(len(mdp.goal_rewards))])


@dataclass(frozen=True)
class Solution:
    mdps: list[MDP]  # from the lowest level up
    goal_q: list[np.ndarray]  # optimal, for each level but the top: [goal, state, action]
    top_q: np.ndarray  # optimal: [state, goal]


@dataclass(frozen=True)
class Hierarchy:
    shallow: MDP
    discounts: tuple[float, ...]  # from the lowest level up
    discounted_sum: bool = False

    def lift(self, level: int, mdp: MDP, policies: np.ndarray) -> MDP:
        return lift(mdp, policies, self.discounts[level + 1], self.discounted_sum)

    def solve(self, behaviour: Callable[[int, np.ndarray], np.ndarray] = lambda _, q: greedy(q)) -> Solution:
        """Every level's optimum, when each level below it follows `behaviour(level, its optimal Q)`."""
        mdps, goal_q = [self.shallow], []
        for level in range(len(self.discounts) - 1):
            goal_q.append(optimal_goal_q(mdps[-1]))
            mdps.append(self.lift(level, mdps[-1], behaviour(level, goal_q[-1])))
        return Solution(mdps, goal_q, mdps[-1].optimal_q())
