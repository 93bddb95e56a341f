"""What must hold for every agent."""

import pytest
import torch
from gymnasium.spaces import Discrete
from optree import tree_leaves, tree_map

from fun.agents import make_agent
from fun.envs.spaces import Spaces, image, vector
from fun.errors import UserError
from fun.objectives.batches import select_envs
from tests.agents.batches import agent_and_inputs
from tests.agents.variants import VARIANTS
from tests.support import TINY, assert_trees_close, config_of, trainer_of

every_agent = pytest.mark.parametrize("variant", VARIANTS, ids=lambda variant: variant[0])


def steps_of(tree, start, stop):
    return tree_map(lambda leaf: leaf[start:stop], tree)


@every_agent
@pytest.mark.parametrize("cut", [1, 7])
def test_a_different_cut_into_rollouts_changes_nothing(variant, cut):
    agent, inputs = agent_and_inputs(*variant)
    whole, last_state = agent(inputs, agent.initial_state(4))
    state = agent.initial_state(4)
    for start in range(0, len(inputs.age), cut):
        outputs, state = agent(steps_of(inputs, start, start + cut), state)
        assert_trees_close(outputs, steps_of(whole, start, start + cut))
    assert_trees_close(state, last_state)


@every_agent
def test_one_envs_data_never_affects_anothers(variant):
    agent, inputs = agent_and_inputs(*variant)
    together, _ = agent(inputs, agent.initial_state(4))
    for env in range(4):
        alone, _ = agent(select_envs(inputs, slice(env, env + 1)), agent.initial_state(1))
        assert_trees_close(alone, select_envs(together, slice(env, env + 1)))


@every_agent
def test_nothing_reaches_across_the_start_of_an_episode(variant):
    agent, inputs = agent_and_inputs(*variant)
    _, stale = agent(inputs, agent.initial_state(4))
    polluted = inputs._replace(
        previous_action=inputs.previous_action * (inputs.age > 0),
        previous_reward=inputs.previous_reward + 5 * (inputs.age == 0),
    )
    assert_trees_close(agent(polluted, stale)[0], agent(inputs, agent.initial_state(4))[0])


@every_agent
def test_the_forward_pass_leaves_its_state_alone(variant):
    agent, inputs = agent_and_inputs(*variant)
    _, state = agent(inputs, agent.initial_state(4))
    copy = tree_map(torch.clone, state)
    agent(inputs, state)
    assert all(map(torch.equal, tree_leaves(state), tree_leaves(copy), strict=True))


@every_agent
def test_every_weight_learns(variant):
    trainer = trainer_of(*TINY, *variant, "rollout=45", "env.radius=9", "env.time_limit=40")
    trainer.learner.update(*trainer.collector.collect(0)[:2], 0)
    gradients = trainer.learner.by_name(trainer.learner.gradient)
    assert [name for name, gradient in gradients.items() if not gradient.any()] == []


@pytest.mark.parametrize("extra", ["previous_action", "previous_reward"])
@pytest.mark.parametrize("wanted", [False, True])
def test_the_previous_action_and_reward_are_optional_inputs(extra, wanted):
    agent, inputs = agent_and_inputs(f"agent.{extra}={wanted}")
    changed = inputs._replace(**{extra: (getattr(inputs, extra) + 1) % 3})
    first, second = (agent(given, agent.initial_state(4))[0].logits for given in (inputs, changed))
    assert torch.equal(first, second) != wanted


@pytest.mark.parametrize(
    ("env", "spaces"),
    [("atari", Spaces(image((105, 80, 4)), Discrete(6))), ("compass", Spaces(vector(6), Discrete(4)))],
)
def test_the_flat_baseline_has_about_as_many_parameters(env, spaces):
    agents = [make_agent(config_of(f"env={env}", f"agent={name}").agent, spaces) for name in ("fun", "lstm")]
    feudal, flat = (sum(parameter.numel() for parameter in agent.parameters()) for agent in agents)
    assert flat == pytest.approx(feudal, rel=0.1)


def test_a_resume_names_the_weights_that_an_edited_agent_lacks():
    trainer = trainer_of(*TINY)
    stored = trainer.state(with_episodes=False)
    del stored["learner"]["agent"]["worker.embed_goal.weight"]
    with pytest.raises(UserError, match=r"do not fit FeudalAgent: worker\.embed_goal\.weight\."):
        trainer.load(stored)


@pytest.mark.parametrize("critics", [lambda value: {"other": value}, lambda value: {"extrinsic": value[..., None]}])
def test_a_stream_without_a_fitting_critic_is_named(critics):
    trainer = trainer_of(*TINY, "agent=lstm")
    trainer.agent.values = lambda outputs: critics(outputs.hidden[..., 0])
    with pytest.raises(UserError, match="for the stream extrinsic"):
        trainer.learn(trainer.collect())
