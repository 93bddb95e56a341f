import numpy as np
import pytest
import torch

from fun.acting.episodes import first_episodes
from fun.acting.player import Player
from fun.analysis import evaluate
from fun.analysis.goals.reliance import ForeignCosine, goal_reliance
from fun.analysis.intervals import Sample
from fun.analysis.trained import load_trained
from fun.objectives.directions import cosine
from fun.settings.compose import load_config
from tests.analysis.helpers import Parsed, command
from tests.analysis.parts import own
from tests.support import run, toy


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compass")
    run(folder, "env=compass", "steps=1.2e5")
    return folder


def scores(folder, goals):
    return evaluate.run(
        load_config("eval", [f"run={folder}", f"goals={goals}", "episodes=300", "num_envs=300", "device=cpu"])
    )


def test_with_the_defaults_the_manager_steers(trained):
    result = scores(trained, "swapped")
    assert result["return_own_goals"] == scores(trained, "own")["return_mean"] > 0.9
    assert result["goal_reliance_interval"][0] > 0.5
    assert result["return_random_actions"] == pytest.approx(0.13, abs=0.06)


def test_without_goals_the_worker_acts_at_random(trained):
    assert scores(trained, "zero")["return_mean"] == scores(trained, "swapped")["return_random_actions"]
    assert scores(trained, "random")["return_mean"] < 0.5


def test_a_worker_that_gets_one_fixed_goal_shows_no_reliance(trained):
    """The instruments can say no: here swapping changes nothing."""
    loaded = load_trained(trained)
    manager = loaded.agent.stack[0]
    manager.rule = type("Fixed", (type(manager.rule),), {"explore": lambda _, intent, noise: intent * 0 + 0.125})()
    config = load_config("eval", [f"run={trained}", "goals=swapped", "episodes=64"])
    result = evaluate.evaluate(loaded, config)
    assert result["obedience"] == 0 and result["return_mean"] == result["return_own_goals"]


def test_the_foreign_cosine_against_a_literal_loop(trained):
    loaded = load_trained(trained)
    agent, watcher = loaded.agent, ForeignCosine(loaded.agent)
    latents, foreign, over = [[] for _ in range(4)], [[] for _ in range(4)], set()
    for moment in first_episodes(Player(agent, loaded.config.env.make(4), 4, False), [0], False, 1000):
        watcher(moment)
        for env in np.flatnonzero(moment.playing):
            latents[env].append(moment.outputs.managers[0].latent[0, env])
            foreign[env].append(moment.outputs.managers[0].intent[0, [1, 0, 3, 2][env]])
            if moment.step.ended[env]:
                final = agent(moment.ending.inputs, moment.ending.state)[0].managers[0].latent[0]
                latents[env].append(final[list(moment.ending.envs).index(env)])
                over.add(env)
    cosines = [
        cosine(path[min(t + 10, len(path) - 1)] - path[t], goal)
        for path, goals in zip(latents, foreign, strict=True)
        for t, goal in enumerate(goals)
    ]
    assert len(over) == 4 and watcher.mean == pytest.approx(torch.stack(cosines).mean().item(), abs=1e-5)


def reliance(*returns, repeats=1):
    return goal_reliance(*(Sample(scores, np.full(len(scores), repeats)) for scores in returns))


def test_goal_reliance_and_its_interval():
    noise = np.tile([-1.0, 1.0], 50)
    found = reliance(10 + noise, 4 + noise, 2 + noise)
    # By the delta method its standard error is sqrt(0.25² + 1 + 0.75²) / 80.
    assert found["goal_reliance"] == 0.75
    assert found["goal_reliance_interval"] == pytest.approx((0.719, 0.781), abs=0.004)
    assert reliance(10 + noise, 4 + noise, 2 + noise, repeats=9) == found
    assert reliance(noise, noise - 1, noise)["goal_reliance"] is None


def test_one_episode_gets_a_partner_but_no_interval(trained_run):
    result = command(
        "eval", run=trained_run(*own("Uneven", "agent.previous_action=true")), goals="swapped", episodes=1, num_envs=1
    )
    assert result["obedience"] is not None and result["goal_reliance_interval"] is None
    assert "two different episodes" in result["goal_reliance_unknown"]


def test_envs_that_play_one_episode_say_nothing_of_the_goals(trained_run):
    result = command("eval", run=trained_run(*toy("Counting"), "steps=24"), goals="swapped", greedy=True, episodes=4)
    assert (result["goal_reliance"], result["obedience"]) == (None, None)
    assert "its own goals back" in result["goal_reliance_unknown"]


def test_the_page_speaks_of_sub_policies_where_the_worker_relies_on_its_goals(trained, tmp_path):
    command("inspect", run=trained, out=tmp_path / "page.html", reliance_episodes=40, held_goals=1)
    assert {"Sub-policies", "Sub-goals"} < set(Parsed(tmp_path / "page.html").texts)
