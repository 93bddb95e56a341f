"""Learning must not depend on the unit of the rewards, and must last."""

import pytest
import torch

from tests.agents.batches import outputs_and_targets
from tests.support import TINY, toy, trainer_of

CART_POLE = ["env=gym", "env.id=CartPole-v1", "env.num_envs=4", "agent.width=8"]


def paid(factor):
    return f"env.wrappers=[{{_target_:tests.toy_envs.Paid,factor:{factor}}}]"


def weights_after(updates, *settings):
    trainer = trainer_of(*settings)
    first = trainer.learner.weights.clone()
    for _ in range(updates):
        trainer.learn(trainer.collect())
    return trainer.learner.weights - first


@pytest.mark.parametrize("agent", ["agent=fun", "agent=lstm"])
def test_the_unit_of_the_rewards_changes_no_update(agent):
    plain = weights_after(4, *CART_POLE, agent)
    for factor in (0.001, 10, 10_000):
        assert (weights_after(4, *CART_POLE, agent, paid(factor)) - plain).norm() < 1e-3 * plain.norm()
    assert (weights_after(4, *CART_POLE, agent, paid(0.001), "reward_unit=1") - plain).norm() > 0.1 * plain.norm()


def test_nor_what_the_agent_reads_of_its_last_reward():
    seen = []
    for factor in (1e-6, 1e4):
        trainer = trainer_of(*toy("Counting"), "agent.previous_reward=true", paid(factor))
        experience = trainer.collect()
        trainer.learn(experience)
        inputs = experience.rollout.inputs
        rewards = factor * torch.arange(7.0).view(7, 1).expand(7, 4)
        seen.append(trainer.agent.context(inputs._replace(previous_reward=rewards))[0])
    torch.testing.assert_close(*seen)
    assert 0.5 < seen[0].std() < 2


@pytest.mark.parametrize(("deviation", "reward", "factor"), [(4, 1, 0.25), (0.1, 1, 1), (0.1, -50, 0.02), (0, 0, 1)])
def test_rewards_are_divided_by_the_returns_deviation_or_by_one_reward(deviation, reward, factor):
    trainer = trainer_of(*TINY)
    rollout = trainer.collect().rollout
    rare = torch.zeros_like(rollout.reward)
    rare[0, 0] = reward
    trainer.learner.update(rollout._replace(reward=rare), torch.tensor([-deviation, deviation]), 0)
    assert trainer.learner.scale.factor_and_offset()[0] == pytest.approx(factor)


@pytest.mark.parametrize("agent", ["agent=fun", "agent=lstm"])
def test_an_offset_is_the_same_as_raising_the_critics_of_the_task(agent):
    discounts = ["agent.manager_discount=0.9"] * (agent == "agent=fun")
    trainer = trainer_of(*TINY, agent, *discounts, "rollout=20")
    rollout, agent = trainer.collect().rollout, trainer.agent
    agent.value_offset.fill_(3)
    shaped = outputs_and_targets(agent, rollout)[1]
    agent.value_offset.zero_()
    agent.values = lambda outputs, values=agent.values: {
        name: value + 3 * name.endswith("extrinsic") for name, value in values(outputs).items()
    }
    torch.testing.assert_close(shaped.advantages, outputs_and_targets(agent, rollout)[1].advantages)


def test_a_constant_cost_leaves_the_critic_its_mean_value():
    trainer = trainer_of(*toy("Counting", length=99), "mean_value=2", "agent.discount=0.9")
    rollout, past_return, _ = trainer.collect()
    trainer.learner.update(rollout._replace(reward=torch.full_like(rollout.reward, -7)), 0 * past_return, 0)
    assert trainer.agent.value_offset == pytest.approx(-10 - 2)


@pytest.mark.parametrize(("full", "is_smaller"), [(10, True), (1e-3, False)])
def test_small_advantages_take_a_step_smaller_in_proportion(full, is_smaller):
    whole, half = (weights_after(1, *TINY, f"full_step_advantage={size}") for size in (full, 2 * full))
    assert half.norm() / whole.norm() == pytest.approx(0.5 if is_smaller else 1, rel=0.1)
