import pytest
from torch import nn

import fun
from fun.analysis.trained import load_trained
from fun.errors import UserError
from tests.analysis import parts
from tests.analysis.helpers import Parsed, command
from tests.analysis.parts import REFLEX, own


def test_a_changed_setting_is_played_and_labelled(pong_run):
    same = command("eval", "env.max_frames=160", run=pong_run, episodes=1)
    other = command("eval", "env.max_frames=40", "env.sticky_actions=0.25", run=pong_run, episodes=1)
    assert same["env_changes"] == {} and same["length_mean"] > 30 and other["length_mean"] <= 10
    assert other["protocol"] == same["protocol"] | {"max_frames": 40, "sticky_actions": 0.25}
    assert other["env_changes"] == {
        "max_frames": {"training": 160, "now": 40},
        "sticky_actions": {"training": 0, "now": 0.25},
    }


def test_a_keyword_argument_joins_the_stored_ones(trained_run):
    folder = trained_run(*own("Coin", size=3))
    before, after = (command("eval", *changes, run=folder) for changes in ([], ["env.kwargs.prize=8"]))
    assert after["return_mean"] == 8 * before["return_mean"] > 0
    assert after["protocol"]["kwargs"] == {"size": 3, "prize": 8}
    assert after["env_changes"] == {"kwargs.prize": {"training": None, "now": 8}}


def test_a_video_and_a_page_carry_the_label(compass_run, tmp_path):
    filmed = command("video", "env.time_limit=1", run=compass_run, out=tmp_path / "video.gif")
    assert (filmed["length"], filmed["env_changes"]) == (1, {"time_limit": {"training": 9, "now": 1}})
    command("inspect", "env.time_limit=1", run=compass_run, out=tmp_path / "page.html", held_goals=1)
    assert "Played with env.time_limit=1; in training it was 9." in Parsed(tmp_path / "page.html").texts


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"frame_stack": 4}, r"env.frame_stack=4.*observation: \[105, 80, 2\] in training, \[105, 80, 4\] now"),
        ({"game": "breakout"}, "actions: 6 in training, 4 now"),
        ({"sticky": 0.25}, "no setting env.sticky.*sticky_actions"),
        ({"sticky_actions": 25}, "the env: sticky_actions=25: it should be less than or equal to 1."),
        ({"num_envs": 4}, "fun eval has its own num_envs="),
        ({"name": "compass"}, "env.name cannot be changed"),
    ],
)
def test_what_cannot_be_played_is_refused(changes, message, pong_run):
    with pytest.raises(UserError, match=message):
        load_trained(pong_run, env=changes)


@pytest.mark.parametrize("name", ["eval", "video", "inspect"])
def test_an_env_that_was_edited_after_training_is_refused(name, trained_run, monkeypatch):
    folder = trained_run(*own("Coin", size=3))
    monkeypatch.setattr(parts.Coin, "action_space", parts.Discrete(5))
    with pytest.raises(UserError, match=r"Coin-v0 has changed.*actions: 2 in training, 5 now"):
        command(name, run=folder)
    with pytest.raises(UserError, match="Coin-v0 has changed"):
        fun.load(folder).make_env()


def test_a_network_that_was_edited_after_training_is_refused(trained_run, monkeypatch):
    folder = trained_run(*own("Workshop", *REFLEX, actions="box"))

    def without_bias(self, observation_space, features):
        nn.Linear.__init__(self, 2, features, bias=False)

    monkeypatch.setattr(parts.SpeedOnly, "__init__", without_bias)
    with pytest.raises(UserError, match=r"^The stored weights do not fit Reflex.*perception\.network\.bias.*$"):
        command("eval", run=folder)


def test_python_takes_the_changes_too(trained_run):
    env = fun.load(trained_run(*own("Coin", size=3)), env={"name": "gym", "kwargs": {"prize": 8}}).make_env()
    assert (env.unwrapped.prize, env.observation_space.shape) == (8, (3,))
