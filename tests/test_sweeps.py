import signal

import psutil
from joblib import cpu_count

from tests.support import ENDLESS, TINY, contents, episodes, fun, started, summary, wait_until

JOBLIB = ["hydra/launcher=joblib", "hydra.launcher.n_jobs=2"]
SUBMITIT = ["-m", "hydra/launcher=submitit_local"]


def test_a_parallel_sweep_gives_each_job_its_folder_and_finds_them_again(tmp_path):
    sweep = ["train", *TINY, "steps=48", "-m", "agent=fun,lstm", f"run_dir={tmp_path}"]
    result = fun(*sweep, "seed=0,1", *JOBLIB)
    assert result.returncode == 0 and len(result.stdout.splitlines()) == 4, result.stderr
    for agent in ("fun", "lstm"):
        for seed in (0, 1):
            job = summary(tmp_path / f"agent={agent},seed={seed}")
            assert (job["agent"], job["seed"], job["finished"]) == (agent, seed, True)
            assert job["threads"] == max(1, cpu_count() // 2)
    before = contents(tmp_path / "agent=fun,seed=1")
    assert fun(*sweep, "seed=1,2").stderr.count("is finished") == 2
    assert contents(tmp_path / "agent=fun,seed=1") == before and summary(tmp_path / "agent=lstm,seed=2")["finished"]


def test_a_mistake_in_any_job_is_found_before_the_first_starts(tmp_path):
    result = fun("train", "-m", "env.game=pong,pogn", f"run_dir={tmp_path / 'sweep'}")
    assert result.returncode == 2 and "pogn" in result.stderr and not (tmp_path / "sweep").exists()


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
