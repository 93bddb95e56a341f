"""Whatever ends a run says why, and leaves a checkpoint from which the run goes on."""

import errno
import os
import resource
import signal
import subprocess
import sys

import pytest

from fun.errors import RunError, UserError
from fun.runs import checkpoints
from fun.runs.folder import make_folder
from tests.support import (
    ENDLESS,
    ENVIRON,
    ROOT,
    TINY,
    assert_identical,
    episodes,
    fun,
    games,
    newest,
    run,
    started,
    summary,
    toy,
    trainer_of,
    wait_until,
)

UNCALIBRATED = ["agent.normalise_observations=false", "checkpoint_seconds=0"]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_saves_a_run_that_goes_on_exactly(number, tmp_path):
    with started("train", *ENDLESS, f"run_dir={tmp_path / 'cut'}") as process:
        wait_until(lambda: episodes(tmp_path / "cut"))
        with pytest.raises(UserError, match="Another process is writing"):
            run(tmp_path / "cut")
        process.send_signal(number)
        _, said = process.communicate()
    stopped = summary(tmp_path / "cut")
    assert process.returncode == 75 and not stopped["finished"] and "Stopped and saved" in said
    for name in ("cut", "whole"):
        run(tmp_path / name, *TINY, f"steps={stopped['steps'] + 48}")
    assert_identical(newest(tmp_path / "cut")["learner"], newest(tmp_path / "whole")["learner"])
    assert games(tmp_path / "cut") == games(tmp_path / "whole")


def test_a_signal_does_not_wait_for_a_long_rollout(tmp_path):
    settings = [*toy("Faulty", fault="slow", after=500), *UNCALIBRATED, "rollout=500"]
    with started("train", *settings, f"run_dir={tmp_path}") as process:
        wait_until(lambda: len(checkpoints.numbered(tmp_path)) == 2)
        process.terminate()
        assert process.wait() == 75
    assert newest(tmp_path)["steps"] == 2000 and newest(tmp_path)["games"] is None


def test_kills_at_random_moments_lose_nothing():
    command = [sys.executable, "-m", "benchmarks.kills", "--kills", "4"]
    result = subprocess.run(command, cwd=ROOT, env=ENVIRON, capture_output=True, text=True)
    assert result.returncode == 0 and "Resumed after all 4 kills" in result.stdout, result.stderr


@pytest.mark.parametrize(("fault", "message"), [("crash", "ValueError: the robot fell over"), ("nan", "turned NaN")])
def test_a_faulty_env_leaves_the_last_good_checkpoint(fault, message, tmp_path):
    with pytest.raises(RunError, match=message):
        run(tmp_path, *toy("Faulty", fault=fault, after=20), *UNCALIBRATED)
    assert newest(tmp_path)["steps"] == 72
    assert all(tensor.isfinite().all() for tensor in newest(tmp_path)["learner"]["agent"].values())


def test_weights_that_overflowed_are_not_saved():
    trainer = trainer_of(*TINY)
    next(trainer.agent.parameters()).detach().fill_(float("inf"))
    with pytest.raises(RunError, match="The weights turned NaN or infinite"):
        trainer.state(with_episodes=True)


def test_raised_steps_outlive_a_crash_before_the_next_checkpoint(tmp_path):
    run(tmp_path, *toy("Faulty", fault="crash", after=20), "agent.normalise_observations=false", "steps=48")
    with pytest.raises(RunError):
        run(tmp_path, "steps=480")
    assert newest(tmp_path)["config"]["steps"] == 480 and not summary(tmp_path)["finished"]


def test_a_disk_that_fills_during_a_save(tmp_path):
    run(tmp_path, *TINY, "steps=48")
    saved = {path: path.read_bytes() for path in (tmp_path / "checkpoints").iterdir()}
    # The system then refuses to grow a file past this size, in mid-write.
    limit = len(next(iter(saved.values()))) // 2
    result = fun(
        "train",
        f"run_dir={tmp_path}",
        "steps=96",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert (
        result.returncode == 1 and f"Cannot write to {tmp_path}" in result.stderr and "Traceback" not in result.stderr
    )
    assert {path: path.read_bytes() for path in (tmp_path / "checkpoints").iterdir()} == saved
    assert run(tmp_path, "steps=96")["episodes"] == len(episodes(tmp_path))


def test_a_disk_that_reports_itself_full_late(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run(tmp_path, *TINY, "steps=48")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RunError, match="No space left"):
        run(tmp_path, "steps=96")
    assert newest(tmp_path)["steps"] == 48


def test_a_folder_that_cannot_be_written(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(UserError, match="Cannot make the run folder"):
        run(tmp_path / "file/run", *TINY)
    (tmp_path / ".lock").mkdir()  # permissions would not stop root
    with pytest.raises(UserError, match="Cannot write to the run folder"):
        run(tmp_path, *TINY)


def test_runs_started_in_the_same_second_get_two_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("time.strftime", lambda _: "now")
    assert [make_folder(None, "ALE/a b").name for _ in range(2)] == ["now_ALE-a-b", "now_ALE-a-b_2"]


def test_sizes_that_cannot_fit_are_refused_before_anything_is_built(tmp_path):
    with pytest.raises(UserError, match=r"env.num_envs=10000 with rollout=100000 needs about [\d,.]+ GB"):
        run(tmp_path / "run", "env.num_envs=1e4", "rollout=1e5")
    with pytest.raises(UserError, match="needs about"):
        run(tmp_path / "run", "env=compass", "agent=lstm", "agent.width=1", "agent.hidden=8192", "rollout=1e5")
    assert not (tmp_path / "run").exists()
