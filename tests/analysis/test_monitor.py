import io

import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from tests.analysis.helpers import command
from tests.support import TINY, assert_identical, games, newest, run, started, summary, toy, wait_until

PERIODIC = ["eval_every=50", "eval_episodes=12", "clip_every=96"]


def events(folder):
    return EventAccumulator(str(folder)).Reload()


def test_evaluations_and_clips_are_logged_and_change_nothing(tmp_path):
    run(tmp_path / "plain", *TINY, "steps=120")
    run(tmp_path / "watched", *TINY, *PERIODIC, "steps=120")
    assert_identical(newest(tmp_path / "plain")["learner"], newest(tmp_path / "watched")["learner"])
    assert games(tmp_path / "plain") == games(tmp_path / "watched")
    logged = events(tmp_path / "watched")
    lengths, (clip,) = logged.Scalars("eval/length_mean"), logged.Images("clip")
    assert [point.step for point in lengths] == [72, 120] and clip.step == 96
    again = command("eval", run=tmp_path / "watched", episodes=12, num_envs=6)
    assert lengths[-1].value == pytest.approx(again["length_mean"])
    assert Image.open(io.BytesIO(clip.encoded_image_string)).n_frames >= 3


def test_a_signal_ends_an_evaluation_and_the_run_is_saved(tmp_path):
    # The evaluation would take days.
    slow = [*toy("Faulty", fault="slow", after=6), "agent.normalise_observations=false", "eval_episodes=1e6"]
    with started("train", *slow, "eval_every=1", "log_every=1", f"run_dir={tmp_path}") as process:
        wait_until(lambda: "loss/total" in events(tmp_path).Tags()["scalars"])
        process.terminate()
        assert process.wait(60) == 75
    assert summary(tmp_path)["steps"] == 24 and "eval/return_mean" not in events(tmp_path).Tags()["scalars"]


def test_a_clip_that_cannot_be_drawn_ends_no_run(tmp_path, monkeypatch, capsys):
    def broken(*arguments, **settings):
        raise TypeError("no frames")

    monkeypatch.setattr("fun.analysis.video.film.Film", broken)
    assert run(tmp_path, *TINY, "clip_every=24", "steps=72")["finished"]
    assert capsys.readouterr().err.count("TypeError: no frames") == 1
