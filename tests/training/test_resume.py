import shutil
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from fun.errors import UserError
from fun.runs import checkpoints
from tests.support import TINY, assert_identical, contents, episodes, games, newest, run, summary

EVERY_UPDATE = ["checkpoint_seconds=0", "log_every=24"]
CART_POLE = ["env=gym", "env.id=CartPole-v1", "env.num_envs=4", "agent.width=8", "rollout=6"]


@pytest.mark.parametrize(
    "settings",
    [
        [*TINY, "agent.previous_action=true", "agent.previous_reward=true"],
        [*TINY, "agent=lstm", "optimizer=rmsprop", "precision=bfloat16"],
        CART_POLE,
    ],
)
def test_a_resumed_run_equals_one_never_stopped(settings, tmp_path):
    settings = [*settings, "lr_final_fraction=1"]  # as the rate would fall sooner in the shorter parts
    run(tmp_path / "whole", *settings, "steps=480")
    run(tmp_path / "parts", *settings, "steps=48")
    run(tmp_path / "parts", *settings, "steps=264")
    run(tmp_path / "parts", "steps=480", *(setting for setting in settings if setting.startswith("precision")))
    assert_identical(newest(tmp_path / "parts")["learner"], newest(tmp_path / "whole")["learner"])
    assert games(tmp_path / "parts") == games(tmp_path / "whole") != []
    seconds = [float(row["seconds"]) for row in episodes(tmp_path / "parts")]
    assert seconds == sorted(seconds)


def test_atari_goes_on_with_new_episodes(tmp_path, capsys):
    run(
        tmp_path,
        "env.game=Pong",
        "env.num_envs=1",
        "agent.width=8",
        "agent.normalise_observations=false",
        "steps=20",
    )
    assert run(tmp_path, "env.game=pong", "steps=40")["steps"] == 40
    assert "from step 20, with new episodes" in capsys.readouterr().err


def truncate(path):
    path.write_bytes(path.read_bytes()[:1000])


def flip_a_weight(path):
    weight = checkpoints.load(path)["learner"]["agent"]["perception.first.weight"].numpy().tobytes()
    path.write_bytes(path.read_bytes().replace(weight, bytes([weight[0] ^ 1]) + weight[1:]))


@pytest.mark.parametrize("damage", [truncate, flip_a_weight])
def test_a_damaged_checkpoint_falls_back_and_nothing_is_logged_twice(damage, tmp_path, capsys):
    run(tmp_path, *TINY, *EVERY_UPDATE, "steps=240", "lr_final_fraction=0.1")
    weights, played = newest(tmp_path)["learner"], games(tmp_path)
    for path in checkpoints.numbered(tmp_path)[-2:]:
        damage(path)
    run(tmp_path)
    assert "is damaged" in (said := capsys.readouterr().err) and "Falling back to step_000000000192.pt" in said
    assert_identical(newest(tmp_path)["learner"], weights)
    assert games(tmp_path) == played
    # Like TensorBoard's default loader, this one ignores a purge.
    events = EventAccumulator(str(tmp_path), {"tensors": 0}, purge_orphaned_data=False).Reload()
    steps = [point.step for point in events.Tensors("loss/total")]
    assert steps == list(range(24, 241, 24))


@pytest.mark.parametrize("lose", [truncate, Path.unlink])
def test_with_no_checkpoint_left_it_never_starts_over(lose, tmp_path):
    run(tmp_path, *TINY, "steps=48")
    for path in (tmp_path / "checkpoints").iterdir():
        lose(path)
    before = contents(tmp_path)
    with pytest.raises(UserError, match=r"no (whole )?checkpoint"):
        run(tmp_path, *TINY, "steps=96")
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("given", "named"),
    [
        (["lr=0.5", "seed=3"], "lr is 0.002, not 0.5; seed is 0, not 3"),
        (["agent=lstm"], "agent.name is fun, not lstm"),
        (["env.game=pong"], "env.game"),
        (["agent.width=128"], "agent.width is 8, not 128"),  # the default, but typed
        (["experiment=paper"], "preset is None, not paper"),
    ],
)
def test_contradicting_settings_are_refused_by_name(given, named, tmp_path):
    run(tmp_path, *TINY, "steps=24")
    before = contents(tmp_path)
    with pytest.raises(UserError, match=named):
        run(tmp_path, *given, "steps=48")
    assert contents(tmp_path) == before


def test_another_gymnasium_env_is_a_contradiction(tmp_path):
    run(tmp_path, *CART_POLE, "steps=24")
    with pytest.raises(UserError, match="is CartPole-v1, not fun/WindyMaze-v0"):
        run(tmp_path, "env=windy_maze", "steps=48")


def test_a_finished_run_says_so_and_changes_nothing(tmp_path, capsys):
    first = run(tmp_path, *TINY, "steps=40")
    before = contents(tmp_path)
    assert run(tmp_path) == run(tmp_path, *TINY, "steps=40") == run(tmp_path, "steps=10") == first
    assert contents(tmp_path) == before and capsys.readouterr().err.count("is finished") == 3


def test_the_last_few_and_the_best_are_kept(tmp_path):
    run(tmp_path, *TINY, *EVERY_UPDATE, "steps=1200", "keep_checkpoints=2")
    assert [checkpoints.load(path)["steps"] for path in checkpoints.numbered(tmp_path)] == [1176, 1200]
    played = [(int(step), float(score)) for step, score, _ in games(tmp_path)]
    scores = [[score for step, score in played if step <= saved][-100:] for saved in range(24, 1201, 24)]
    best = checkpoints.load(tmp_path / "checkpoints/best.pt")["summary"]["return_mean"]
    assert best == pytest.approx(max(sum(recent) / 100 for recent in scores if len(recent) == 100))
    assert summary(tmp_path)["return_mean"] == pytest.approx(sum(scores[-1]) / 100)


@pytest.mark.parametrize(("version", "message"), [(5, "Upgrade fun"), (3, "before fun's first release")])
def test_another_format_is_refused_not_skipped(version, message, tmp_path):
    run(tmp_path, *TINY, "steps=24")
    torch.save(newest(tmp_path) | {"format": version}, checkpoints.numbered(tmp_path)[-1])
    with pytest.raises(UserError, match=message):
        run(tmp_path, "steps=48")


@pytest.mark.parametrize(
    "stored", sorted(Path(__file__).parents[1].glob("fixtures/format_*")), ids=lambda path: path.name
)
def test_every_stored_format_opens_and_goes_on(stored, tmp_path, capsys):
    """Never remake these folders: they stand for the runs that users have."""
    folder = shutil.copytree(stored, tmp_path / "moved")
    before, steps = newest(folder)["learner"], summary(folder)["steps"]
    result = run(folder, f"steps={steps + 1}")
    assert f"Going on from step {steps:,}." in capsys.readouterr().err
    assert result["steps"] > steps and result["run_dir"] == str(folder)
    assert games(folder)[: len(games(stored))] == games(stored)
    scores = [float(score) for _, score, _ in games(folder)[len(games(stored)) :]]
    assert sum(scores) > 0.8 * len(scores)  # the weights mean what they meant
    assert newest(folder)["learner"]["updates"] == before["updates"] + 1
    assert newest(folder)["config"]["agent"]["spare_own_policy"] == (
        "spare_own_policy: true" in (stored / "config.yaml").read_text()
    )
    # It changes what a CNN's weights mean, and these runs have no CNN to show it.
    assert newest(folder)["config"]["agent"]["layer_norm"] == ("layer_norm" in (stored / "config.yaml").read_text())
