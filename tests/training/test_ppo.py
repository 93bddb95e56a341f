import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fun.errors import UserError
from fun.objectives.actor_critic import clipped_loss
from tests.agents.batches import outputs_and_targets
from tests.support import TINY, assert_identical, config_of, newest, run, trainer_of

AGENTS = ["agent=fun", "agent=lstm", "agent=dlstm", "agent=option_critic"]


@given(seed=st.integers(0, 10**6), clip=st.sampled_from([0.1, 0.3]))
def test_the_clipped_loss_against_its_cases(seed, clip):
    torch.manual_seed(seed)
    new, old, advantage = (0.3 * torch.randn(20)).requires_grad_(), 0.3 * torch.randn(20), torch.randn(20)
    slow = 0
    for ratio, gain in zip(new.exp() / old.exp(), advantage, strict=True):
        slow -= gain * (min(ratio, 1 + clip) if gain > 0 else max(ratio, 1 - clip)) / 20
    fast = clipped_loss(new - old, advantage, clip)
    torch.testing.assert_close(fast, slow)
    torch.testing.assert_close(*(torch.autograd.grad(loss, new) for loss in (fast, slow)))


def gradients_of_an_update(*settings):
    trainer, gradients = trainer_of(*TINY, "env.num_envs=8", *settings), []
    learner, apply = trainer.learner, trainer.learner._apply_gradient
    learner._apply_gradient = lambda: gradients.append(learner.gradient.clone()) or apply()
    learner.update(*trainer.collector.collect(0)[:2], 0)
    return torch.stack(gradients)


@pytest.mark.parametrize("agent", AGENTS)
def test_one_pass_that_clips_nothing_has_the_gradient_of_a2c(agent):
    ppo = gradients_of_an_update(agent, "algorithm=ppo", "algorithm.passes=1", "algorithm.minibatches=1")
    torch.testing.assert_close(ppo, gradients_of_an_update(agent))


@pytest.mark.parametrize("agent", AGENTS)
def test_each_pass_replays_all_envs_from_their_recurrent_state(agent):
    """With a rate that rounds to zero, the minibatches of every pass add up to the whole gradient."""
    parts = gradients_of_an_update(agent, "algorithm=ppo", "algorithm.passes=3", "algorithm.minibatches=2", "lr=1e-50")
    assert not torch.allclose(parts[0], parts[1])
    torch.testing.assert_close(parts.view(3, 2, -1).mean(1), gradients_of_an_update(agent).expand(3, -1))


def test_later_passes_keep_the_targets_and_statistics_of_the_policy_that_acted():
    trainer = trainer_of(*TINY, "algorithm=ppo", "algorithm.minibatches=1", "normalise_rewards=false", "lr=0.1")
    agent, experience, seen = trainer.agent, trainer.collector.collect(0), []
    expected = outputs_and_targets(agent, experience.rollout)[1], agent.perception.normaliser.mean

    def spy(rollout, outputs, targets, loss=agent.loss):
        seen.append((targets, agent.perception.normaliser.mean))
        return loss(rollout, outputs, targets)

    agent.loss = spy
    metrics = trainer.learner.update(*experience[:2], 0)
    assert_identical(seen, [expected] * trainer.config.algorithm.passes)
    assert metrics["policy/clipped"] > 0 and metrics["policy/kl"] > 0


def test_it_learns_and_resumes_exactly(tmp_path):
    settings = ["env=compass", "env.radius=4", "algorithm=ppo", "agent.width=32", "lr_final_fraction=1"]
    assert run(tmp_path / "whole", *settings, "steps=16000")["return_mean"] > 0.9
    run(tmp_path / "parts", *settings, "steps=1280")
    run(tmp_path / "parts", "steps=2560")
    run(tmp_path / "short", *settings, "steps=2560")
    assert_identical(newest(tmp_path / "parts")["learner"], newest(tmp_path / "short")["learner"])


@pytest.mark.parametrize("settings", [["algorithm.passes=2"], ["experiment=control", "algorithm=a2c"]])
def test_several_passes_are_never_labelled_a2c(settings):
    with pytest.raises(UserError, match="type algorithm=ppo"):
        config_of(*settings)


def test_later_passes_keep_the_options_that_acted():
    trainer = trainer_of(*TINY, "agent=option_critic", "algorithm=ppo", "agent.option_epsilon=0")
    agent, rollout = trainer.agent, trainer.collect().rollout
    before, targets, _ = outputs_and_targets(agent, rollout)
    agent.critic.weight.data *= -1
    after = outputs_and_targets(agent, rollout)[0]
    assert not torch.equal(after.option, before.option) and agent.loss(rollout, after, targets)[1]["policy/kl"] == 0
