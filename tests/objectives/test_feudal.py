"""Each formula against a literal loop that finds episode boundaries by walking over the endings."""

from itertools import product

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fun.objectives.directions import cosine, unit
from fun.objectives.feudal import intrinsic_reward, latent_ahead, transition_cosine
from fun.objectives.windows import window_sum
from tests.support import random_ages

cases = given(seed=st.integers(0, 10**6), steps=st.integers(1, 25), horizon=st.integers(1, 7))
ENVS = 3


def slow_cosine(first, second):
    lengths = first.norm() * second.norm()
    return first @ second / lengths if lengths > 0 else 0.0


def steps_back(ended, t, env, most):
    """t, t − 1, … within the episode."""
    found = [t]
    while len(found) < most and found[-1] > 0 and not ended[found[-1] - 1, env]:
        found.append(found[-1] - 1)
    return found


def after_junk(values, horizon):
    return torch.cat([100 * torch.randn(horizon - 1, *values.shape[1:]), values])


@cases
def test_window_sum(seed, steps, horizon):
    torch.manual_seed(seed)
    (age, ended), values = random_ages(steps, ENVS), torch.randn(steps, ENVS, 4)
    fast = window_sum(after_junk(values, horizon), age[:-1], horizon)
    for t in range(steps):
        for env in range(ENVS):
            torch.testing.assert_close(fast[t, env], sum(values[u, env] for u in steps_back(ended, t, env, horizon)))


@cases
def test_intrinsic_reward_averages_over_the_whole_horizon(seed, steps, horizon):
    torch.manual_seed(seed)
    age, ended = random_ages(steps, ENVS)
    (latent, following), goal = torch.randn(2, steps, ENVS, 4), torch.randn(steps, 2, ENVS, 4)
    fast = intrinsic_reward(after_junk(latent, horizon), after_junk(goal, horizon), following, age[:-1], horizon)
    for t, kind, env in product(range(steps), range(2), range(ENVS)):
        past = steps_back(ended, t, env, horizon)
        slow = sum(slow_cosine(following[t, env] - latent[u, env], goal[u, kind, env]) for u in past) / horizon
        torch.testing.assert_close(fast[t, kind, env], slow)


@cases
def test_a_goals_target_is_c_steps_on_or_the_last_latent_there_is(seed, steps, horizon):
    torch.manual_seed(seed)
    (_, ended), following = random_ages(steps, ENVS), torch.randn(steps, ENVS, 4)
    fast = latent_ahead(following, ended, horizon)
    for t in range(steps):
        for env in range(ENVS):
            u = t
            while u - t + 1 < horizon and u + 1 < steps and not ended[u, env]:
                u += 1
            assert torch.equal(fast[t, env], following[u, env])


def test_the_transition_cosine_trains_the_goal_and_not_its_target():
    latent, ahead, goal = (torch.randn(5, requires_grad=True) for _ in range(3))
    value = transition_cosine(latent, ahead, goal)
    value.backward()
    torch.testing.assert_close(value, slow_cosine(ahead - latent, goal))
    assert latent.grad is None and ahead.grad is None and goal.grad.any()


def test_a_zero_vector_has_cosine_zero_and_no_huge_gradient():
    zero, other = torch.zeros(4, requires_grad=True), torch.ones(4, requires_grad=True)
    value = cosine(zero, other) + unit(zero).sum()
    value.backward()
    assert value == 0 and not zero.grad.any() and not other.grad.any()


@pytest.mark.parametrize("size", [1, 2, 10])
@pytest.mark.parametrize("steps", [1, 2, 65, 200])
def test_window_sums_of_any_length_have_the_right_gradient(steps, size):
    timeline, age = torch.randn(steps + size, 2, 3, requires_grad=True), torch.randint(2 * size, (steps, 2))
    literal = sum(timeline[size - lag :][:steps] * (age >= lag)[..., None] for lag in range(size))
    fast, upstream = window_sum(timeline, age, size), torch.randn(steps, 2, 3)
    torch.testing.assert_close(fast, literal)
    torch.testing.assert_close(*(torch.autograd.grad(total, timeline, upstream) for total in (fast, literal)))
