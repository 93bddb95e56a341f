"""The linear algebra, against slow and literal oracles on random MDPs."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from fun.envs.finite.mdp import greedy, uniform
from fun.envs.finite.problems import random_problem
from fun.tabular import hierarchy
from fun.tabular.hierarchy import Hierarchy, level_discounts, lift
from fun.tabular.learner import Learner, Level
from fun.tabular.policies import frozen
from fun.tabular.sampling import BEST_ACTION
from fun.tabular.stability import measure_stability

sizes, seeds = st.integers(1, 4), st.integers(0, 2**32)
problems = st.builds(random_problem, st.integers(1, 7), sizes, sizes, sizes, seeds)
discounts = st.floats(0.05, 0.9)
quick = settings(derandomize=True, deadline=None, max_examples=25)
few = settings(quick, max_examples=10)


def random_policies(mdp, rng):
    *rows, actions = mdp.goal_rewards.shape
    return rng.dirichlet(np.ones(actions), size=rows)


def dense(mdp):
    """[action, state, next state]"""
    return np.stack([p @ np.eye(len(mdp.reward)) for p in mdp.transitions])


def series(mdp, policy, reward, discounted_sum):
    """E[P^τ] and the expected sum over t = 0…τ, one τ at a time."""
    gamma, chain = mdp.discount, np.einsum("xa,axy->xy", policy, dense(mdp))
    power, collected, p, r = np.eye(len(chain)), 0, 0, 0
    for tau in range(300):
        collected = collected + (gamma**tau if discounted_sum else 1) * power @ (policy * reward).sum(axis=1)
        chance = (1 - gamma) * gamma**tau
        p, r, power = p + chance * power, r + chance * collected, power @ chain
    return p, r


def linear_program(mdp):
    """The least V with V ≥ r + γ P V for every action."""
    identity = np.eye(len(mdp.reward))
    rows = np.concatenate(mdp.discount * dense(mdp) - identity)
    return linprog(identity.sum(axis=0), rows, -mdp.reward.T.ravel(), bounds=(None, None)).x


@quick
@given(problems, discounts, st.booleans(), seeds)
def test_closed_forms_equal_the_series_at_two_levels_up(problem, gamma, discounted_sum, seed):
    mdp, rng = problem.mdp(gamma), np.random.default_rng(seed)
    for _ in range(2):
        policies = random_policies(mdp, rng)
        high = lift(mdp, policies, 0.7, discounted_sum)
        for goal, policy in enumerate(policies):
            p, r = series(mdp, policy, mdp.reward, discounted_sum)
            np.testing.assert_allclose(dense(high)[goal], p, atol=1e-9)
            np.testing.assert_allclose(high.reward[:, goal], r, atol=1e-9)
            _, r = series(mdp, policy, mdp.goal_rewards[0], discounted_sum)
            np.testing.assert_allclose(high.goal_rewards[0, :, goal], r, atol=1e-9)
        mdp = high


@few
@given(problems, discounts, st.booleans(), seeds)
def test_closed_forms_equal_averages_over_literal_episodes(problem, gamma, discounted_sum, seed):
    mdp, rng, episodes = problem.mdp(gamma), np.random.default_rng(seed), 40_000
    policies = random_policies(mdp, rng)

    def draw(probabilities):
        return (rng.random((episodes, 1)) < probabilities.cumsum(axis=1)).argmax(axis=1)

    tau = rng.geometric(1 - gamma, episodes) - 1
    state, total = np.zeros(episodes, int), np.zeros(episodes)
    for t in range(tau.max() + 1):
        action = draw(policies[0, state])
        outcome = state, action, draw(problem.probabilities[state, action])
        total += (t <= tau) * (gamma**t if discounted_sum else 1) * problem.rewards[-1][outcome]
        state = np.where(t < tau, problem.successors[outcome], state)

    high = lift(mdp, policies, 0.5, discounted_sum)
    assert total.mean() == pytest.approx(high.reward[0, 0], abs=5 * total.std() / episodes**0.5)
    ends = np.bincount(state, minlength=len(mdp.reward)) / episodes
    np.testing.assert_allclose(ends, dense(high)[0, 0], atol=5 * 0.5 / episodes**0.5)


@quick
@given(problems, st.integers(2, 4), st.booleans(), seeds)
def test_the_compiled_loop_samples_the_closed_forms(problem, levels, discounted_sum, seed):
    mdp, rng, stack = problem.mdp(0.6), np.random.default_rng(seed), []
    for discount in [0.5, 0.4, 0.3][-(levels - 1) :]:
        policies = random_policies(mdp, rng)
        stack.append(Level(frozen(policies), BEST_ACTION, mdp.discount))
        mdp = lift(mdp, policies, discount, discounted_sum)
    stack.append(Level(frozen(uniform(mdp.reward[None])), BEST_ACTION, mdp.discount))
    learner = Learner(problem, stack, rng, step_size=1, step_decay=1, restart=1, discounted_sum=discounted_sum)
    learner.learn_until(6_000_000)
    exact = mdp.optimal_q()
    np.testing.assert_allclose(learner.top_table(), exact, atol=0.03 * exact.max())


@quick
@given(problems, st.floats(0.05, 0.99), seeds)
def test_optimal_values_equal_a_linear_programs(problem, gamma, seed):
    flat = problem.mdp(gamma)
    high = lift(flat, random_policies(flat, np.random.default_rng(seed)), gamma)
    for mdp in flat, flat.under_goal(0), high:
        np.testing.assert_allclose(mdp.optimal_q().max(axis=1), linear_program(mdp), rtol=1e-6, atol=1e-6)


@quick
@given(problems, discounts, seeds)
def test_values_of_a_policy_equal_the_discounted_series(problem, gamma, seed):
    mdp = problem.mdp(gamma)
    policy = random_policies(mdp, np.random.default_rng(seed))[0]
    chain, reward = np.einsum("xa,axy->xy", policy, dense(mdp)), (policy * mdp.reward).sum(axis=1)
    expected = sum(np.linalg.matrix_power(gamma * chain, t) @ reward for t in range(300))
    np.testing.assert_allclose(mdp.values(policy), expected, atol=1e-9)


@few
@given(problems, discounts, st.booleans())
def test_a_high_level_that_is_never_formed_gives_the_same_answers(problem, gamma, discounted_sum):
    stack = Hierarchy(problem.mdp(gamma), level_discounts(gamma, None, 2), discounted_sum)

    def answers():
        solution = stack.solve()
        distances = measure_stability(stack, greedy(solution.goal_q[0])).distances
        return solution.mdps[1].transitions[0], [solution.top_q, *distances.values()]

    formed, expected = answers()
    with patch.object(hierarchy, "DENSE_STATES", 0):
        unformed, found = answers()
    assert isinstance(formed, np.ndarray) and not isinstance(unformed, np.ndarray)
    for a, b in zip(found, expected, strict=True):
        np.testing.assert_allclose(a, b, atol=1e-7)


@quick
@given(problems, discounts, seeds)
def test_the_high_level_moves_within_its_bounds(problem, gamma, seed):
    stack = Hierarchy(problem.mdp(gamma), (gamma, 0.8))
    assert measure_stability(stack, random_policies(stack.shallow, np.random.default_rng(seed))).share_of_bound() <= 1


def test_a_distance_that_does_not_shrink_breaks_the_bound():
    stack = Hierarchy(random_problem(6, 3, 2, 2, seed=0).mdp(0.9), (0.9, 0.8))
    measured = measure_stability(stack, greedy(stack.solve().goal_q[0]))
    stuck = {name: np.full_like(d, d[0]) for name, d in measured.distances.items()}
    assert measured.share_of_bound() < 1 < replace(measured, distances=stuck).share_of_bound()


def test_each_discount_follows_from_the_one_below_unless_given():
    assert level_discounts(0.5, None, 3) == (0.5, 0.25, 0.25**4)
    assert level_discounts(0.001, None, 3) == (0.001, 0, 0)
    assert level_discounts(0.5, 0.7, 3) == (0.5, 0.7, 0.7)
