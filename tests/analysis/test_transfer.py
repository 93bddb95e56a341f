import shutil

import pytest
import torch

from fun.errors import UserError
from fun.runs import checkpoints
from fun.settings.request import Request
from fun.training.transfer import inherited_config
from tests.support import TINY, assert_identical, config_of, contents, newest, run, summary


def inherited(source, typed):
    typed = ["init_from=source", *typed.split()]
    return inherited_config(Request(typed), config_of(*source.split()))


def first(folder):
    return checkpoints.load(checkpoints.numbered(folder)[0])["learner"]


def test_a_shorter_step_keeps_each_span_of_time():
    source = "env.game=seaquest agent.horizons=[5,20] agent.dilations=[1,10] agent.discount=0.9 rollout=30 steps=5"
    new = inherited(f"{source} agent.manager_discount=0.95 lr=0.25 seed=9", "env.frame_skip=1")
    assert (new.agent.horizons, new.agent.dilations, new.rollout) == ([20, 80], [1, 40], 120)
    assert (new.agent.discount**4, new.agent.manager_discount**4) == pytest.approx((0.9, 0.95))
    assert (new.env.game, new.lr, new.seed, new.steps) == ("seaquest", 0.25, 0, config_of().steps)


@pytest.mark.parametrize(("agent", "dilation"), [("agent=lstm", 1), ("agent=dlstm agent.dilation=10", 5)])
def test_a_longer_step_and_what_the_user_typed(agent, dilation):
    new = inherited(f"{agent} agent.discount=0.9", "env.frame_skip=8 rollout=7")
    assert (new.agent.dilation, new.rollout, new.agent.discount) == (dilation, 7, pytest.approx(0.81))


def test_another_kind_of_agent_or_env_takes_only_what_is_shared():
    new = inherited("env=gym env.id=A +env.kwargs.x=1 agent=lstm agent.width=5", "env=gym env.id=B agent=dlstm")
    assert (new.env.kwargs, new.agent.width, new.agent.dilation) == ({}, 5, config_of("agent=dlstm").agent.dilation)


def test_what_is_not_inherited_suits_the_sources_env():
    new, plain = inherited("env=compass agent=lstm", "agent=fun"), config_of("env=compass")
    assert (new.agent, new.steps) == (plain.agent, plain.steps)
    assert plain.agent.control_weight != config_of().agent.control_weight and plain.steps != config_of().steps


def test_a_setting_of_the_sources_kind_needs_no_kind():
    new = inherited("env=compass agent=lstm env.time_limit=7", "env.radius=3 agent.hidden=5 algorithm=ppo")
    assert (new.env.radius, new.env.time_limit, new.agent.hidden) == (3, 7, 5)
    assert new.algorithm == config_of("algorithm=ppo").algorithm


def test_a_subclass_takes_all_of_its_parents_settings():
    new = inherited("agent.alpha=0.7", "agent._target_=examples.smooth_goals.SmoothGoals agent.smoothness=2")
    assert (new.agent.name, new.agent.alpha, new.agent.smoothness) == ("examples.smooth_goals.SmoothGoals", 0.7, 2)


@pytest.mark.parametrize(
    ("source", "typed", "message"),
    [
        ("env=compass", "env.game=pong", "add env=atari"),
        ("", "experiment=paper", "cannot take an experiment"),
        ("agent.horizons=[500]", "env.frame_skip=1", "horizons"),
    ],
)
def test_settings_that_cannot_be_taken_over(source, typed, message):
    with pytest.raises(UserError, match=message):
        inherited(source, typed)


def test_the_new_run_starts_from_the_weights_and_outlives_its_source(compass_run, tmp_path):
    source = shutil.copytree(compass_run, tmp_path / "source")
    before = contents(source)
    run(tmp_path / "new", f"init_from={source}", "steps=24", "seed=1", "lr=1e-9")
    start, theirs = first(tmp_path / "new"), newest(source)["learner"]
    assert_identical([start["agent"], start["returns"]], [theirs["agent"], theirs["returns"]])
    assert start["updates"] == 0 and contents(source) == before
    layer = "perception.first.weight"
    torch.testing.assert_close(newest(tmp_path / "new")["learner"]["agent"][layer], theirs["agent"][layer])
    shutil.rmtree(source)
    run(tmp_path / "new", f"init_from={source}", "steps=48")
    assert summary(tmp_path / "new")["steps"] == 48


def test_another_game_keeps_what_fits_and_says_what_is_fresh(compass_run, tmp_path, capsys):
    run(tmp_path, f"init_from={checkpoints.numbered(compass_run)[-1]}", "env=non_match", "steps=1")
    start, theirs = first(tmp_path)["agent"], newest(compass_run)["learner"]["agent"]
    changed = {name.rpartition(".")[0] for name in start if not torch.equal(start[name], theirs[name])}
    assert {layer for layer in changed if f"{layer}.weight" in start} == {"perception.first", "worker.embed_actions"}
    assert "perception.normaliser" in changed
    assert f"Fresh: {', '.join(sorted(changed))}, the reward scale, the optimizer." in capsys.readouterr().err


def test_a_useless_source_leaves_no_folder(compass_run, tmp_path):
    with pytest.raises(UserError, match="No layer"):
        run(tmp_path / "new", f"init_from={compass_run}", *TINY, "agent.width=9", "steps=1")
    with pytest.raises(UserError, match="no run folder"):
        run(tmp_path / "new", f"init_from={tmp_path / 'absent'}")
    assert not list(tmp_path.iterdir())
