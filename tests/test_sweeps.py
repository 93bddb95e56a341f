import json
import re
import shutil
import signal
from pathlib import Path

import psutil
import pytest
from joblib import cpu_count

from fun.errors import RunError, UserError
from fun.training.callbacks import Callback
from tests.support import ENDLESS, TINY, command, contents, episodes, fun, newest, run, started, summary, wait_until

JOBLIB = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
SUBMITIT = ["-m", "hydra/launcher=submitit_local"]
BRIEF = [*TINY, "steps=24"]


class StopsEarly(Callback):
    def after_update(self, update):
        if update.score is not None:
            update.stop()


def sweep(folder, *arguments):
    command("train", "-m", f"run_dir={folder}", *arguments)


def steps(folder):
    return {path.parent.name: summary(path.parent)["steps"] for path in folder.glob("*/summary.json")}


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_a_parallel_sweep_gives_each_job_its_folder_and_finds_them_again(tmp_path, capsys):
    arguments = ["train", *TINY, "steps=48", "-m", "agent=fun,lstm", f"run_dir={tmp_path}"]
    result = fun(*arguments, "seed=0,1", *JOBLIB)
    assert result.returncode == 0 and len(result.stdout.splitlines()) == 4, result.stderr
    for agent in ("fun", "lstm"):
        for seed in (0, 1):
            job = summary(tmp_path / f"agent={agent},seed={seed}")
            assert (job["agent"], job["seed"], job["finished"]) == (agent, seed, True)
            assert job["threads"] == max(1, cpu_count() // 2)
    before = contents(tmp_path / "agent=fun,seed=1")
    command(*arguments, "seed=1,2")
    assert capsys.readouterr().err.count("is finished") == 2
    assert contents(tmp_path / "agent=fun,seed=1") == before and summary(tmp_path / "agent=lstm,seed=2")["finished"]


@pytest.mark.parametrize(
    ("swept", "message"),
    [
        ("env.game=pong,pogn", "pogn"),
        ("seed=0,-1", "seed=-1"),
        ("seed=range(99,-2,-1)", "seed=-1"),
        ("agent.horizons=5,15 rollout=20,10", "horizons has 15"),
        ("lr=interval(0.1,1)", "add hydra/sweeper=optuna"),
        ("hydra/sweeper=optuna agent.discount=interval(0.9,1.1)", "agent.discount"),
    ],
)
def test_a_mistake_in_any_job_is_found_before_the_first_starts(swept, message, tmp_path):
    with pytest.raises(UserError, match=message):
        sweep(tmp_path / "sweep", *swept.split())
    assert not (tmp_path / "sweep").exists()


def test_old_jobs_are_found_whatever_is_swept(tmp_path):
    sweep(tmp_path, *BRIEF, "agent=fun", "seed=0,1")
    sweep(tmp_path, *BRIEF, "agent=fun,lstm", "seed=0,1")
    before = contents(tmp_path / "seed=0")
    sweep(tmp_path, *BRIEF, "agent=lstm", "seed=0,1")
    assert steps(tmp_path) == dict.fromkeys(["seed=0", "seed=1", "agent=lstm,seed=0", "agent=lstm,seed=1"], 24)
    assert contents(tmp_path / "seed=0") == before
    with pytest.raises(UserError, match="lr is"):
        sweep(tmp_path, *BRIEF, "lr=0.5", "seed=0,1")


def test_an_old_job_is_found_though_a_default_has_changed_but_not_with_another_given_value(tmp_path):
    run(tmp_path / "seed=0", *BRIEF, "max_grad_norm=3")
    sweep(tmp_path, *BRIEF, "lr=0.002,0.1")
    assert set(steps(tmp_path)) == {"seed=0", "lr=0.1"}
    sweep(tmp_path, *BRIEF, "agent.alpha=0.01,0.5")
    sweep(tmp_path, *BRIEF, "seed=1,2", "env.clip_rewards=true")
    sweep(tmp_path, *BRIEF, "seed=0,1", "agent.alpha=0.01,0.5")
    assert "agent.alpha=0.01,seed=1" in steps(tmp_path) and len(steps(tmp_path)) == 7


def test_the_folder_alone_goes_on_with_the_sweep(tmp_path):
    sweep(tmp_path, *BRIEF, "seed=0,1")
    shutil.rmtree(tmp_path / "seed=1")
    sweep(tmp_path, "steps=48")
    assert steps(tmp_path) == {"seed=0": 48, "seed=1": 48}
    sweep(tmp_path, "seed=1,2")
    assert steps(tmp_path)["seed=2"] == 48 and newest(tmp_path / "seed=2")["config"]["env"]["radius"] == 3


def test_each_failure_is_reported_when_it_happens(tmp_path, capsys):
    with pytest.raises(RunError, match="2 of 3 jobs failed"):
        sweep(tmp_path, *TINY, "steps=240", "lr=1e36,1e37,1e-3")
    events = re.findall(r"^Training|lr=\S+ failed", capsys.readouterr().err, re.MULTILINE)
    assert events == ["Training", "lr=1e+36 failed", "Training", "lr=1e+37 failed", "Training"]
    assert summary(tmp_path / "lr=0.001")["finished"]


def test_lost_output_kills_no_job(tmp_path, monkeypatch):
    with Path("/dev/full").open("w") as out, Path("/dev/full").open("w") as err, monkeypatch.context() as patched:
        patched.setattr("sys.stdout", out)
        patched.setattr("sys.stderr", err)
        sweep(tmp_path, *BRIEF, "seed=0,1")
    assert steps(tmp_path) == {"seed=0": 24, "seed=1": 24}


def test_own_configs_and_classes_are_swept(tmp_path):
    (folder := tmp_path / "conf/experiment").mkdir(parents=True)
    (folder / "MyRun.yaml").write_text(
        "# @package _global_\nagent: {_target_: examples.change_bonus.ChangeBonus}\n"
        "hydra: {sweeper: {params: {+agent.bonus: '1,2'}}}"
    )
    sweep(tmp_path / "s", "--config-dir", folder.parent, *BRIEF, "experiment=MyRun", "agent.hidden=5")
    agents = [newest(tmp_path / "s" / f"agent.bonus={bonus}")["config"]["agent"] for bonus in (1, 2)]
    assert [(agent["bonus"], agent["hidden"]) for agent in agents] == [(1, 5), (2, 5)]


def test_a_study_maximises_the_score_and_survives_a_diverged_trial(tmp_path, capsys):
    study = ["hydra/sweeper=optuna", "hydra/sweeper/sampler=grid", "hydra.sweeper.n_jobs=1", *TINY, "steps=240"]
    sweep(tmp_path, *study, "lr=1e36,1e-3", "env.radius=1,9")
    result = json.loads(capsys.readouterr().out.splitlines()[-1])
    trials = list(map(summary, tmp_path.glob("trial=*")))
    lowest, highest = sorted(trial["return_mean"] for trial in trials if trial["finished"])
    assert len(trials) == 4 and lowest < highest == result["return_mean"]
    assert result["best"] == {"lr": 1e-3, "env.radius": 1}


def test_a_trial_that_a_callback_stops_has_its_score(tmp_path, capsys):
    study = ["hydra/sweeper=optuna", "hydra.sweeper.n_trials=2", "lr=interval(1e-4,1e-2)"]
    sweep(tmp_path, *study, *ENDLESS, "callbacks=[tests.test_sweeps.StopsEarly]")
    trials = [summary(path) for path in tmp_path.glob("trial=*")]
    assert [trial["stopped_by"] for trial in trials] == ["tests.test_sweeps.StopsEarly"] * 2
    best = json.loads(capsys.readouterr().out.splitlines()[-1])["return_mean"]
    assert best == max(trial["return_mean"] for trial in trials)


def test_a_signal_to_submitits_launcher_saves_and_stops_its_job(tmp_path):
    with started("train", *SUBMITIT, *ENDLESS, f"run_dir={tmp_path}") as process:
        wait_until(lambda: episodes(tmp_path / "job"))
        members = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGHUP)
        assert process.wait(60) == 75
    wait_until(lambda: not any(map(is_alive, members)))
    assert summary(tmp_path / "job")["steps"] > 0


def test_a_signal_saves_the_running_jobs_and_starts_no_more(tmp_path):
    with started("train", "-m", *ENDLESS, "seed=0,1,2", f"run_dir={tmp_path}", *JOBLIB) as process:
        wait_until(lambda: episodes(tmp_path / "seed=0") and episodes(tmp_path / "seed=1"))
        process.terminate()
        assert process.wait(60) == 75
    assert summary(tmp_path / "seed=0")["steps"] > 0 and summary(tmp_path / "seed=1")["steps"] > 0
    assert not (tmp_path / "seed=2").exists()


def test_under_submitit_preemption_saves_requeues_and_completes(tmp_path):
    job = tmp_path / "job"
    with started("train", *SUBMITIT, *TINY, "steps=12000", f"run_dir={tmp_path}") as process:
        wait_until(lambda: episodes(job))
        task = psutil.Process(process.pid).children(recursive=True)[-1]
        task.send_signal(signal.SIGTERM)  # as SLURM does first
        task.send_signal(signal.SIGUSR2)
        _, said = process.communicate(timeout=200)
    assert process.returncode == 0, said
    assert summary(job)["finished"]
    assert "Going on from step" in "".join(log.read_text() for log in tmp_path.glob(".submitit/**/*.err"))
