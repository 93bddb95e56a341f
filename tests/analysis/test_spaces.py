"""Every command that plays, with each kind of action, a dict of observations, a mask, and a user's own agent."""

import pytest

import fun
from fun.analysis.trained import load_trained
from fun.analysis.video.film import Film
from fun.errors import UserError
from tests.analysis.helpers import command
from tests.analysis.parts import ACTIONS, REFLEX, own


@pytest.mark.parametrize("actions", ACTIONS)
def test_every_action_is_one_that_the_env_allows(actions, trained_run, tmp_path):
    folder = trained_run(*own("Workshop", "agent.previous_action=true", actions=actions))
    result = command("eval", run=folder, goals="swapped", episodes=6)
    assert result["length_mean"] == 4 and result["return_random_actions"] == result["return_own_goals"] > 0
    assert command("video", run=folder, out=tmp_path / "video.mp4")["length"] == 4
    policy = fun.load(folder)
    env, over = policy.make_env(), False
    observation, info = env.reset(seed=0)
    while not over:
        observation, _, over, _, info = env.step(policy.act(observation, info=info))


def test_an_agent_with_no_state_and_its_own_critic(trained_run):
    folder = trained_run(*own("Workshop", *REFLEX, actions="box"))
    assert command("eval", run=folder, episodes=3)["length_mean"] == 4
    agent, config, _ = load_trained(folder)
    assert len(list(Film(agent, config.env, 0, False, 9))) == 4
    with pytest.raises(UserError, match="Reflex, which is no FeudalAgent"):
        command("inspect", run=folder)


def test_an_agent_that_hides_steer_is_told_so(trained_run):
    folder = trained_run(*own("Coin", "agent._target_=tests.analysis.parts.Unsteerable"))
    with pytest.raises(UserError, match=r"Unsteerable.forward must take and pass on steer"):
        command("eval", run=folder, goals="zero")
