import io
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from PIL import Image
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fun.training import interludes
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


@pytest.mark.parametrize("signalled", [None, 0, 2])
def test_ranks_leave_an_interlude_together(signalled, monkeypatch):
    barrier, posted, done, exchanges = threading.Barrier(3, timeout=20), [None] * 3, [], [0] * 3
    monkeypatch.setattr(interludes, "SIGNALS", own := threading.local())

    def rank(index):
        def gather(value):
            posted[index] = value
            barrier.wait()
            values = list(posted)
            barrier.wait()
            exchanges[index] += 1
            if index == signalled and exchanges[index] == 3:
                own.stop_signal = signal.SIGTERM
            return values

        def work(pulse):
            for _ in range(10):
                pulse()
                done.append(index)

        own.stop_signal = None
        interludes.interlude(SimpleNamespace(leads=index == 0, gather=gather), work)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(rank, range(3)))
    assert done == [0] * (10 if signalled is None else 2) and len(set(exchanges)) == 1
