import pytest
import torch
from optree import tree_map

from fun.objectives.batches import join_envs, select_envs
from tests.support import TINY, assert_trees_close, toy, trainer_of

ATARI = ["env.game=ms_pacman", "env.num_envs=2", "agent.width=8", "agent.normalise_observations=false"]


def test_steps_actions_and_rewards_line_up_across_rollouts():
    collector = trainer_of(*toy("Counting", length=7), "env.groups=2").collector
    for first in (0, 6, 12):
        rollout = collector.collect(first).rollout
        age = (torch.arange(first, first + 7) % 7).view(7, 1).expand(7, 4)
        assert torch.equal(rollout.inputs.age, age) and torch.equal(rollout.inputs.observation[..., 0], age.float())
        assert torch.equal(rollout.reward, ((age[:-1] + 1) * rollout.action).float())
        assert torch.equal(rollout.ended, age[:-1] == 6) and torch.equal(rollout.died, rollout.ended)


def test_rewards_are_clipped_for_learning_but_not_in_the_score():
    experience = trainer_of(*toy("Counting", length=6), "env.clip_rewards=true").collector.collect(0)
    actions = experience.rollout.action
    assert torch.equal(experience.rollout.reward, actions.float())
    scores = (torch.arange(1, 7) @ actions).tolist()
    assert experience.episodes == [(6, (env, scores[env], 6, {})) for env in range(4)]


def test_the_past_return_restarts_with_the_episode():
    experience = trainer_of(*toy("Counting", length=4), "agent.discount=0.5").collector.collect(0)
    reward = experience.rollout.reward
    torch.testing.assert_close(experience.past_return[3], torch.tensor([0.125, 0.25, 0.5, 1]) @ reward[:4])
    torch.testing.assert_close(experience.past_return[4], reward[4])


def test_a_time_limit_bootstraps_from_the_final_observation():
    trainer = trainer_of(*toy("Counting", length=4, truncates=True), "agent.previous_action=true")
    rollout = trainer.collector.collect(0).rollout
    assert rollout.ended[3].all() and not rollout.died.any()
    unended = tree_map(lambda leaf: leaf[:5].clone(), rollout.inputs)
    unended.observation[4] = unended.age[4] = 4
    outputs, _ = trainer.agent(unended, rollout.state)
    assert_trees_close(tree_map(lambda leaf: leaf[3], rollout.final), tree_map(lambda leaf: leaf[4], outputs))


def test_a_lost_life_ends_the_return_and_nothing_else():
    rollout = trainer_of(*ATARI, "env.game=breakout", "rollout=70").collector.collect(0).rollout
    assert rollout.died.any() and not rollout.ended.any()
    assert torch.equal(rollout.inputs.age[:, 0], torch.arange(71))


@pytest.mark.parametrize(
    "settings", [TINY, [*TINY, "agent=option_critic"], [*ATARI, "precision=float32", "env.max_frames=60"]]
)
def test_a_replay_gives_the_acted_logits_and_the_bootstrap_leaves_the_state_alone(settings):
    trainer = trainer_of(*settings, "env.groups=2", "agent.previous_action=true", "agent.previous_reward=true")
    acted = [[], []]
    for player, log in zip(trainer.collector.players, acted, strict=True):
        player.act = lambda *given, act=player.act, log=log: log.append(act(*given)) or log[-1]
    state = None
    for step in range(3):
        experience = trainer.collector.collect(step)
        rollout, length = experience.rollout, trainer.config.rollout
        if state:
            assert_trees_close(rollout.state, state)
        replayed, state = trainer.agent(tree_map(lambda leaf: leaf[:-1], rollout.inputs), rollout.state)
        logits = join_envs([torch.cat([outputs.logits for outputs in log[-length:]]) for log in acted])
        torch.testing.assert_close(replayed.logits.log_softmax(-1), logits.log_softmax(-1))
        trainer.learner.update(rollout, experience.past_return, 0)


def test_groups_change_no_experience():
    whole, split = (trainer_of("env=gym", "env.id=CartPole-v1", f"env.groups={groups}") for groups in (1, 3))
    rollouts = [trainer.collector.collect(0).rollout for trainer in (whole, split)]
    assert rollouts[0].ended.any()
    assert_trees_close(*rollouts)
    assert not torch.equal(select_envs(rollouts[0], slice(0, 1)).action, select_envs(rollouts[0], slice(1, 2)).action)
