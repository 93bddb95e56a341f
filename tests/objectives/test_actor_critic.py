import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fun.objectives import actor_critic


@given(seed=st.integers(0, 10**6), steps=st.integers(1, 12), lam=st.sampled_from([0, 0.5, 0.95, 1]))
def test_gae_is_the_weighted_mean_of_n_step_returns(seed, steps, lam):
    torch.manual_seed(seed)
    gamma, (reward, value, next_value) = 0.9, torch.randn(3, steps)
    ended, died = torch.rand(2, steps) < 0.2
    next_value[:-1] = torch.where(ended[:-1], next_value[:-1], value[1:])
    fast = actor_critic.generalised_advantage(reward, value, next_value, gamma * ~died, lam * ~ended)
    for t in range(steps):
        returns, earned = [], 0
        for u in range(t, steps):
            earned = earned + gamma ** (u - t) * reward[u]
            returns.append(earned + (0 if died[u] else gamma ** (u - t + 1) * next_value[u]))
            if ended[u] or died[u]:
                break
        mixed = (
            sum((1 - lam) * lam**n * r for n, r in enumerate(returns[:-1])) + lam ** (len(returns) - 1) * returns[-1]
        )
        torch.testing.assert_close(fast[t], mixed - value[t])


def test_each_score_is_weighted_by_the_advantage_of_its_own_step():
    score, advantage = (torch.randn(4, 4, requires_grad=True) for _ in range(2))
    actor_critic.policy_gradient_loss(score, advantage).backward()
    torch.testing.assert_close(score.grad, -advantage.detach() / 16)
    assert advantage.grad is None


def test_the_value_moves_towards_the_return():
    value = torch.tensor([1.0, 5.0], requires_grad=True)
    loss = actor_critic.value_loss(value, torch.tensor([3.0, 4.0]))
    loss.backward()
    assert loss == 2.5 and value.grad.tolist() == [-2, 1]


def test_explained_variance():
    returns = torch.tensor([0.0, 2.0, 4.0])
    assert actor_critic.explained_variance(returns, returns * 0) == 1
    assert actor_critic.explained_variance(returns * 0, returns) == 0
    assert actor_critic.explained_variance(returns / 2, returns / 2) == pytest.approx(0.75)
    assert actor_critic.explained_variance(returns * 0, returns * 0) == 0
