"""A hierarchy of learners: its tables, and the rounds in which they are filled."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fun.envs.finite.problems import Problem
from fun.tabular.policies import Policy
from fun.tabular.sampling import STATE_VALUE, Rules, Tables, World, play

# Q changes at every step, and the policies follow between rounds. This keeps exp() out of the compiled loop.
ROUND_STEPS_PER_ENTRY = 128
SHORTEST_ROUND = 50_000


@dataclass(frozen=True)
class Level:
    policy: Policy
    target: int  # what it bootstraps from: see `sampling`
    discount: float


class Learner:
    """Sees the problem only through samples. `levels` run from the lowest up."""

    def __init__(
        self,
        problem: Problem,
        levels: Sequence[Level],
        rng: np.random.Generator,
        *,
        step_size: float,
        step_decay: float,
        restart: float,
        discounted_sum: bool,
    ) -> None:
        goals, (states, actions, _) = len(problem.goal_names), problem.successors.shape
        self.steps = 0
        self._levels, self._rng = levels, rng
        self._world = World(
            np.ascontiguousarray(problem.successors, np.uint32),
            np.ascontiguousarray(problem.probabilities.cumsum(axis=2)),
            np.ascontiguousarray(problem.rewards, float),
        )
        widths = [actions] + [goals] * (len(levels) - 1)
        discounts = np.array([level.discount for level in levels])
        self._rules = Rules(
            np.array(widths),
            np.array([level.target for level in levels]),
            discounts,
            discounts if discounted_sum else np.ones(len(levels)),
            float(step_decay),
            float(restart),
        )
        shape = len(levels), goals + 1, states, max(widths)
        self._tables = Tables(np.zeros(shape), np.zeros(shape), np.full(shape, float(step_size)), np.ones(shape))
        # The part of the tables that each level uses
        rows = [slice(goals)] * (len(levels) - 1) + [slice(goals, None)]
        self._parts = [(level, rows[level], slice(None), slice(width)) for level, width in enumerate(widths)]
        entries = sum(self._tables.q[part].size for part in self._parts)
        self._round = max(SHORTEST_ROUND, ROUND_STEPS_PER_ENTRY * entries)
        self._update_policies()

    def q(self, level: int) -> np.ndarray:
        """[goal, state, action]"""
        return self._tables.q[self._parts[level]].copy()

    def top_table(self) -> np.ndarray:
        """Q as [state, action], or under TD(0) V as [state]."""
        (q,) = self.q(-1)
        return q[:, 0] if self._levels[-1].target == STATE_VALUE else q

    def learn_until(self, steps: int) -> None:
        """May go a little beyond: a decision is never cut short."""
        while self.steps < steps:
            budget = min(self._round, steps - self.steps)
            self.steps += play(self._world, self._tables, self._rules, self._rng, budget)
            self._update_policies()

    def _update_policies(self) -> None:
        q, visits, _, cumulative = self._tables
        self.policies = []
        for level, part in zip(self._levels, self._parts, strict=True):
            self.policies.append(level.policy(q[part], visits[part], self.steps))
            cumulative[part] = self.policies[-1].cumsum(axis=-1)
