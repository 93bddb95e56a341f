"""Each head against torch.distributions."""

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Bernoulli, Categorical, Normal

from fun.envs.spaces import Spaces, vector
from fun.nets.heads import head_for

SPACES = {
    "choice": Discrete(4),
    "choices": MultiDiscrete([2, 3, 4]),
    "switches": MultiBinary(3),
    "box": Box(np.float32([-2, 0.1, -np.inf, 5]), np.float32([2, 0.3, np.inf, np.inf])),
}
every_kind = pytest.mark.parametrize("kind", SPACES)


def independent_parts(kind, scores, head):
    if kind == "box":
        means = torch.cat([1.5 * torch.tanh(scores[..., :2] / 1.5), scores[..., 2:]], -1)  # two parts have bounds
        return [Normal(means[..., i], head.spread[i].sigmoid()) for i in range(4)]
    if kind == "switches":
        return [Bernoulli(logits=score) for score in scores.unbind(-1)]
    return [Categorical(logits=part) for part in scores.split([4] if kind == "choice" else [2, 3, 4], -1)]


def samples(head, logits, count=40_000):
    return head.choose(logits.expand(count, -1), head.draw_noise((count,), torch.Generator().manual_seed(0)))


@every_kind
@given(seed=st.integers(0, 10**6), size=st.sampled_from([0.1, 3]))
def test_log_probability_and_entropy_in_values_and_gradients(kind, seed, size):
    generator, head = torch.manual_seed(seed), head_for(SPACES[kind])
    scores = (size * torch.randn(5, 2, head.size)).requires_grad_()
    weights, variables = torch.randn(2, 5, 2), [scores, *head.parameters()]
    logits, parts = head(scores), independent_parts(kind, scores, head)
    action = head.choose(logits.detach(), head.draw_noise((5, 2), generator))
    each = action.reshape(5, 2, -1).float().unbind(-1)
    ours = torch.stack([head.log_probability(logits, action), head.entropy(logits)])
    theirs = sum(torch.stack([part.log_prob(one), part.entropy()]) for part, one in zip(parts, each, strict=True))
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(result, variables, weights) for result in (ours, theirs)))


@every_kind
@torch.no_grad()
def test_samples_follow_the_distribution_and_its_expected_encoding(kind):
    torch.manual_seed(0)
    head = head_for(SPACES[kind])
    logits = head(torch.randn(head.size))
    drawn = samples(head, logits)
    close = {"atol": 0.025, "rtol": 0}
    torch.testing.assert_close(head.encode(drawn).mean(0), head.expected_encoding(logits), **close)
    log_probabilities = head.log_probability(logits.expand(len(drawn), -1), drawn)
    torch.testing.assert_close(-log_probabilities.mean(), head.entropy(logits), **close)
    likeliest = head.choose(logits, torch.zeros(head.size))
    assert head.log_probability(logits, likeliest) >= log_probabilities.max()


@every_kind
@torch.no_grad()
def test_acting_at_random_has_no_effect_on_average(kind):
    head = head_for(SPACES[kind])
    encoding = head.expected_encoding(head.indifferent(head(torch.randn(head.size))))
    torch.testing.assert_close(encoding @ head.centre(torch.randn(head.size, 6)), torch.zeros(6))


@every_kind
def test_random_actions_are_members_of_the_space_and_vary(kind):
    actions = head_for(SPACES[kind]).at_random(50, None, np.random.default_rng(0))
    assert all(SPACES[kind].contains(action.astype(SPACES[kind].dtype)) for action in actions)
    assert actions.reshape(50, -1)[:, :3].std(0).all()


@pytest.mark.parametrize("kind", ["choice", "choices"])
def test_a_masked_action_is_never_taken_however_much_it_is_wanted(kind):
    head = head_for(SPACES[kind])
    allowed = torch.tensor([0, 1, 1, 0, 1, 0, 1, 1, 0][: head.size]).bool()
    scores = (1e4 * ~allowed).requires_grad_()
    logits = head(scores, allowed)
    for policy in (logits, head.indifferent(logits)):
        assert torch.equal(head.encode(samples(head, policy)).any(0), allowed)
    at_random = head.at_random(99, allowed.expand(99, -1).numpy(), np.random.default_rng(0))
    assert torch.equal(head.encode(torch.from_numpy(at_random)).any(0), allowed)
    assert head.entropy(logits).item() == pytest.approx(np.log(2 if kind == "choice" else 4))
    assert not torch.autograd.grad(head.entropy(logits), scores)[0][~allowed].any()


@given(st.lists(st.floats(-1e30, 1e30, width=64), min_size=4, max_size=4))
def test_a_continuous_action_never_leaves_its_bounds(action):
    assert SPACES["box"].contains(head_for(SPACES["box"]).to_env(np.float32([action]))[0])


def test_the_bounds_are_minus_one_and_one_to_the_agent():
    sent = head_for(SPACES["box"]).to_env(np.float32([[-1, 1, 7, 6], [0.5, 0, -7, 0]]))
    np.testing.assert_allclose(sent, [[-2, 0.3, 7, 6], [1, 0.2, -7, 5]], rtol=1e-6)


@every_kind
def test_an_action_space_survives_its_description(kind):
    spaces = Spaces(vector(3), SPACES[kind])
    assert Spaces.described(spaces.describe()) == spaces
