import shutil

import numpy as np
import pytest
import torch
from scipy import stats

from fun.analysis.intervals import Sample
from fun.envs.atari.names import rom_name
from fun.envs.atari.scores import RANDOM_AND_HUMAN
from fun.errors import UserError
from fun.runs import checkpoints
from fun.settings.compose import load_config
from tests.analysis.helpers import command
from tests.analysis.parts import own
from tests.support import TINY, config_of, fun, newest, run, toy

ON_ONE_RUN = ["eval", "video", "inspect", "export"]


def biased(folder, logits, *overrides):
    """A run whose policy has these logits everywhere."""
    run(folder, *overrides, "agent=lstm", "steps=1")
    checkpoint = newest(folder)
    weights = checkpoint["learner"]["agent"]
    weights["policy.weight"].zero_()
    weights["policy.bias"].copy_(torch.tensor(logits))
    checkpoints.save(folder, checkpoint, keep=9, is_best=False)
    return folder


def test_scores_are_unclipped_and_sampled_unless_greedy(tmp_path):
    folder = biased(tmp_path, np.log([0.25, 0.75]), *toy("Counting"), "env.clip_rewards=true")
    greedy = command("eval", run=folder, episodes=5, num_envs=2, greedy=True)
    assert (greedy["return_mean"], greedy["return_interval"], greedy["length_mean"]) == (28, [28, 28], 7)
    assert (greedy["cut_off"], greedy["human_normalised"]) == (0, None)
    low, high = command("eval", run=folder, episodes=200)["return_interval"]
    assert 20 < low < 0.75 * 28 < high < 22.5


@pytest.mark.parametrize(("truncates", "max_steps", "score"), [(True, 99, 28), (False, 4, 10)])
def test_episodes_that_a_limit_ends_are_counted(truncates, max_steps, score, tmp_path):
    folder = biased(tmp_path, [0.0, 50], *toy("Counting", truncates=truncates))
    result = command("eval", run=folder, episodes=3, max_steps=max_steps)
    assert (result["cut_off"], result["return_mean"]) == (3, score)


def test_a_policy_that_never_fires_is_cut_off_and_normalised(tmp_path):
    small = ["env.num_envs=1", "agent.width=8", "rollout=2", "agent.normalise_observations=false"]
    folder = biased(tmp_path, [50.0, 0, 0, 0], "env.game=breakout", *small)
    result = command("eval", run=folder, episodes=1, max_steps=300, greedy=True)
    assert (result["cut_off"], result["length_mean"]) == (1, 300)
    assert result["human_normalised"] == pytest.approx((result["return_mean"] - 1.7) / (30.5 - 1.7))


def test_the_table_names_57_real_games():
    assert len({rom_name(game) for game in RANDOM_AND_HUMAN} & RANDOM_AND_HUMAN.keys()) == 57


def test_the_interval_is_students():
    scores = np.array([1.0, 4, 4, 9])
    for repeats in (1, 25):
        interval = Sample(scores, np.full(4, repeats)).interval()
        assert interval == pytest.approx(stats.ttest_1samp(scores, 0).confidence_interval())
    assert Sample(scores[:1], np.array([9])).interval() is None


def test_an_atari_episode_that_is_played_again_counts_once(pong_run):
    greedy, sampled = (command("eval", "env.noop_max=0", run=pong_run, episodes=3, greedy=g) for g in (True, False))
    assert (greedy["episodes"], greedy["distinct_episodes"], greedy["return_interval"]) == (3, 1, None)
    assert sampled["distinct_episodes"] == 3 and sampled["return_interval"]


def test_equal_outcomes_of_a_random_env_all_count_and_its_info_is_averaged(trained_run):
    result = command("eval", run=trained_run(*own("Coin", size=3)), episodes=200, greedy=True)
    wins = np.arange(200) < round(200 * result["return_mean"])
    assert result["return_interval"] == pytest.approx(stats.ttest_1samp(wins, 0).confidence_interval())
    assert 0.35 < result["info_mean"]["is_success"] == result["return_mean"] < 0.65
    assert result["info_episodes"] == {"is_success": 200}


def test_only_the_envs_own_time_limit_ends_an_episode(pong_run):
    for skip in (1, 4):
        changes = [f"env.frame_skip={skip}", "env.noop_max=0"]
        result, unlimited = (command("eval", *changes, run=pong_run, episodes=1, max_steps=n) for n in ("null", 999))
        assert result["length_mean"] == unlimited["length_mean"] > 150 / skip
    config = load_config("eval", ["run=some"])
    assert config.step_limit(config_of("env.frame_skip=1").env) >= 108_000


def test_the_last_the_best_or_a_named_checkpoint(tmp_path):
    run(tmp_path, *TINY, "steps=72", "checkpoint_seconds=0", "keep_checkpoints=9")
    shutil.copy(checkpoints.numbered(tmp_path)[1], tmp_path / "checkpoints/best.pt")
    for name, steps in {"last": 72, "BEST": 24, "48": 48, "0": 0, "step_000000000048.pt": 48}.items():
        assert command("eval", run=tmp_path, checkpoint=name, episodes=1)["checkpoint_steps"] == steps
    with pytest.raises(UserError, match=r"no checkpoint 50. It has: best.pt"):
        command("eval", run=tmp_path, checkpoint=50)


@pytest.mark.parametrize("name", ON_ONE_RUN)
def test_a_missing_or_damaged_run_is_named_and_nothing_is_written(name, compass_run, tmp_path):
    with pytest.raises(UserError, match="There is no run folder"):
        command(name, run=tmp_path / "absent")
    for path in checkpoints.numbered(shutil.copytree(compass_run, tmp_path / "run")):
        path.write_bytes(path.read_bytes()[:-100])
    before = set(tmp_path.rglob("*"))
    with pytest.raises(UserError, match=r"no whole checkpoint.*is damaged"):
        command(name, run=tmp_path / "run")
    assert set(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("name", ON_ONE_RUN[1:])
def test_no_output_can_replace_a_runs_own_file(name, compass_run):
    with pytest.raises(UserError, match="should end in"):
        command(name, run=compass_run, out=compass_run / "checkpoints/best.pt")


def test_goals_on_a_flat_agent_get_one_message(trained_run):
    folder = trained_run(*TINY, "agent=lstm", "steps=24")
    with pytest.raises(UserError, match="goals=zero needs an agent with goals"):
        command("eval", run=folder, goals="zero")
    result = fun("inspect", f"run={folder}")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == "fun: fun inspect needs an agent with goals, and this run has agent=lstm.\n"
