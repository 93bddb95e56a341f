"""Theorem 2: all levels learn at once, and are held against the exact answers."""

import math
import time
from dataclasses import dataclass
from functools import partial

import numpy as np
from tqdm import tqdm

from fun.envs.finite.grid import WINDY_MAP, read_map
from fun.envs.finite.mdp import MDP, best_actions, greedy, relative_error, uniform
from fun.envs.finite.problems import Problem, random_problem, windy_maze
from fun.errors import UserError
from fun.tabular import pictures
from fun.tabular.config import TabularConfig
from fun.tabular.hierarchy import DENSE_STATES, Hierarchy, Solution, level_discounts
from fun.tabular.learner import Learner, Level
from fun.tabular.policies import Boltzmann, EpsilonGreedy, NaturalActor, Policy, frozen, swinging
from fun.tabular.report import Claim, Curve, Report
from fun.tabular.sampling import BEST_ACTION, NEXT_ACTION, STATE_VALUE
from fun.tabular.stability import measure_stability
from fun.tabular.toy_text import toy_text_problem

# Where the user names no steps: the top level's decisions for each entry of its Q, and at least, in all
DECISIONS_PER_ENTRY = 30_000
FEWEST_DECISIONS = 20_000_000
MOST_DEFAULT_STEPS = 10**11
MOST_STEPS_PER_DECISION = 10**6
SNAPSHOTS = 100
# A learner tracks a slow swing closely, so its last table can be right by luck. Over more than half of the
# run, not even phases of doubling length can hide.
SETTLED_SHARE = 0.6
SETTLED_TOLERANCES = 3
NEAR_TIE = 0.04  # of a level's largest value
UNLEARNED = ("frozen", "swinging")
ADVICE = (
    "If the curves in convergence.png still fall, raise steps. If the levels below have actions that tie, "
    "raise temperature."
)


@dataclass(frozen=True)
class History:
    steps: np.ndarray
    top_tables: list[np.ndarray]
    seconds: float

    def errors(self, exact: np.ndarray) -> Curve:
        return Curve(self.steps, np.array([relative_error(table, exact) for table in self.top_tables]))


class ConvergenceStudy:
    def __init__(self, config: TabularConfig) -> None:
        """Refuses at once what cannot be done; the work is left to `run`."""
        self.config = config
        self.problem = _make_problem(config)
        discounts = level_discounts(config.gamma, config.high_gamma, config.levels)
        self.hierarchy = Hierarchy(self.problem.mdp(config.gamma), discounts, config.reward_sum == "discounted")
        self.steps_per_decision = math.prod(1 / (1 - discount) for discount in discounts[:-1])
        states = len(self.problem.start)
        decisions = max(FEWEST_DECISIONS, DECISIONS_PER_ENTRY * states * len(self.problem.goal_names))
        needed = decisions * self.steps_per_decision
        self.steps = round(needed) if config.steps is None else config.steps
        if config.levels > 2 and states > DENSE_STATES:
            raise UserError(f"With more than 2 levels the limit is {DENSE_STATES} states, not {states}.")
        if self.steps and self.steps_per_decision > MOST_STEPS_PER_DECISION:
            raise UserError(
                f"One decision at the top would take {self.steps_per_decision:.1e} steps, and the limit "
                f"is {MOST_STEPS_PER_DECISION:.0e}. Lower levels, gamma or high_gamma."
            )
        if config.steps is None and needed > MOST_DEFAULT_STEPS:
            raise UserError(f"This needs about {needed:.0e} steps. Ask for them, or fewer, with steps=.")

    def run(self) -> Report:
        report = Report()
        optimal = self.hierarchy.solve()
        flat_q = self.hierarchy.shallow.optimal_q()
        report.figures |= {
            "states": len(flat_q),
            "steps": 0,
            "start_value": float(self.problem.start @ optimal.top_q.max(axis=1)),
            "flat_start_value": float(self.problem.start @ flat_q.max(axis=1)),
        }
        stability = measure_stability(self.hierarchy, greedy(optimal.goal_q[0]))
        statement = "P, r and Q one level up move no more than their bounds allow (Theorem 1)"
        report.claims.append(Claim("stability", statement, stability.share_of_bound(), 1))
        report.pictures["stability"] = partial(pictures.stability, stability)
        tables = {"exact under optimal levels below": self._exact_table(optimal)}
        if self.steps:
            tables["learned"] = self._check_hierarchy(optimal, report)
            self._check_flat(flat_q, report)
            report.pictures["convergence"] = partial(pictures.convergence, report.curves, self.config.tolerance)
            if not all(claim.holds for claim in report.claims):
                report.notes.append(ADVICE)
        if self.problem.grid is not None:
            report.pictures["maze"] = partial(pictures.maze, self.problem.grid, self.problem.states_per_cell, tables)
        return report

    def make_learner(self, levels: list[Level]) -> Learner:
        config = self.config
        return Learner(
            self.problem,
            levels,
            np.random.default_rng([config.seed, len(levels)]),
            step_size=config.step_size,
            step_decay=config.step_decay,
            restart=config.restart,
            discounted_sum=self.hierarchy.discounted_sum,
        )

    def make_levels(self, optimal: Solution) -> list[Level]:
        config, (gamma, *middle, top) = self.config, self.hierarchy.discounts
        target = NEXT_ACTION if config.low in ("sarsa", "actor_critic") else BEST_ACTION
        levels = [Level(self._low_policy(optimal.goal_q[0]), target, gamma)]
        levels += [Level(self._explorer(), BEST_ACTION, discount) for discount in middle]
        if config.high == "td0":
            return [*levels, Level(frozen(uniform(optimal.top_q[None])), STATE_VALUE, top)]
        return [*levels, Level(self._explorer(), BEST_ACTION, top)]

    def _explorer(self) -> Policy:
        if self.config.exploration == "boltzmann":
            return Boltzmann(self.config.temperature, self.config.temperature_decay)
        return EpsilonGreedy(self.config.epsilon_decay)

    def _low_policy(self, optimal_q: np.ndarray) -> Policy:
        config = self.config
        if config.low in UNLEARNED:
            *rows, actions = optimal_q.shape
            poor = np.random.default_rng([config.seed, 0]).dirichlet(np.ones(actions), size=rows)
            return frozen(poor) if config.low == "frozen" else swinging(greedy(optimal_q), poor)
        if config.low == "actor_critic":
            return NaturalActor(config.temperature, config.temperature_decay)
        return self._explorer()

    def _exact_table(self, solution: Solution) -> np.ndarray:
        """What the top level's table should become."""
        if self.config.high == "td0":
            return solution.mdps[-1].values(uniform(solution.top_q))
        return solution.top_q

    def _check_hierarchy(self, optimal: Solution, report: Report) -> np.ndarray:
        tolerance = self.config.tolerance
        learner = self.make_learner(self.make_levels(optimal))
        history = _train(learner, self.steps, "hierarchy")
        final = self.hierarchy.solve(lambda level, _: learner.policies[level])
        to_optimal, to_final = (history.errors(self._exact_table(solution)) for solution in (optimal, final))
        report.curves |= {"q_error": to_optimal, "q_error_final": to_final}
        report.figures |= {
            "q_error": to_optimal.values[-1],
            "q_error_final": to_final.values[-1],
            "steps": learner.steps,
            "steps_per_second": learner.steps / history.seconds,
        }

        def claim(name: str, statement: str, figure: float, threshold: float = tolerance) -> None:
            report.claims.append(Claim(name, statement, float(figure), threshold))

        for level, goal_q in enumerate(final.goal_q):
            if level or self.config.low not in UNLEARNED:
                policies = greedy(learner.policies[level])
                values = np.stack([final.mdps[level].under_goal(g).values(p) for g, p in enumerate(policies)])
                shortfall = relative_error(values, goal_q.max(axis=2))
                claim(f"level_{level + 1}_policy", "its likeliest actions are worth the optimum", shortfall)
        claim("q_error_final", "the top's table is exact for the final policies below", to_final.values[-1])
        late = to_final.values[history.steps >= (1 - SETTLED_SHARE) * learner.steps]
        statement = f"it stayed near that for the last {SETTLED_SHARE:.0%} of the run"
        claim("settled", statement, late.max(), SETTLED_TOLERANCES * tolerance)
        if self.config.high == "q_learning":
            shortfall = _greedy_shortfall(final.mdps[-1], learner.top_table(), final.top_q)
            report.figures["value_error"] = shortfall
            claim("value_error", "the top's greedy policy is worth the optimum", shortfall)
        if reason := self._why_optimum_is_no_target(optimal):
            report.notes.append(f"q_error is {to_optimal.values[-1]:.4f}, and is not judged: {reason}.")
        else:
            claim("q_error", "the top's table is exact for optimal policies below", to_optimal.values[-1])
        return learner.top_table()

    def _why_optimum_is_no_target(self, optimal: Solution) -> str | None:
        """Depends on the problem and the settings alone, never on how the learning went."""
        if self.config.low in UNLEARNED:
            return "the low level does not learn"

        def runner_up(_: int, q: np.ndarray) -> np.ndarray:
            return np.eye(q.shape[-1])[np.where(best_actions(q, NEAR_TIE), q, np.inf).argmin(axis=-1)]

        spread = relative_error(self._exact_table(self.hierarchy.solve(runner_up)), self._exact_table(optimal))
        if spread > self.config.tolerance / 4:
            return f"below the top, actions that all but tie move its exact table by {spread:.4f}"
        return None

    def _check_flat(self, exact: np.ndarray, report: Report) -> None:
        """Flat Q-learning gets as many decisions as the top level."""
        learner = self.make_learner([Level(self._explorer(), BEST_ACTION, self.config.gamma)])
        errors = _train(learner, math.ceil(self.steps / self.steps_per_decision), "flat").errors(exact)
        report.curves["flat_q_error"] = errors
        report.figures["flat_q_error"] = error = float(errors.values[-1])
        report.claims.append(Claim("flat_q_error", "flat Q-learning's table is exact", error, self.config.tolerance))


def _make_problem(config: TabularConfig) -> Problem:
    if config.problem == "maze":
        return windy_maze(read_map(WINDY_MAP if config.map is None else config.map))
    if config.problem == "random":
        return random_problem(**config.random.model_dump(), seed=config.seed)
    return toy_text_problem(config.problem)


def _train(learner: Learner, steps: int, label: str) -> History:
    learner.learn_until(1)  # compiles the loop, which should not count as learning time
    tables = {learner.steps: learner.top_table()}
    began = time.perf_counter()
    with tqdm(total=steps, desc=label, unit="step", unit_scale=True, leave=False, disable=None) as bar:
        for mark in np.geomspace(steps / 1000, steps, SNAPSHOTS):
            learner.learn_until(math.ceil(mark))
            tables[learner.steps] = learner.top_table()
            bar.update(min(learner.steps, steps) - bar.n)
    return History(np.array(list(tables)), list(tables.values()), time.perf_counter() - began)


def _greedy_shortfall(mdp: MDP, q: np.ndarray, optimal_q: np.ndarray) -> float:
    return relative_error(mdp.values(greedy(q)), optimal_q.max(axis=1))
