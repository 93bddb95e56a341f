import os
import signal
import time
from functools import partial

import psutil
import pytest
import torch

from fun.errors import RunError, UserError
from fun.system.processes import with_processes
from tests.support import TINY, assert_identical, episodes, games, newest, run, started, summary, wait_until
from tests.training import process_jobs

PONG = ["env.num_envs=4", "env.max_frames=100", "agent.width=8", "agent.normalise_observations=false", "device=cpu"]


def test_three_ranks_average_gather_and_hear_the_leader():
    with with_processes(3, process_jobs.exchange) as ranks:
        results = process_jobs.exchange(ranks)
    assert [rank for rank, _, _ in results] == [0, 1, 2]
    for _, said, tensors in results:
        assert said == "from 0"
        assert_identical(tensors, [torch.tensor(2.0), torch.full((3,), 2.0).double(), torch.full((50, 7), 2.0)])


def test_an_error_in_another_process_is_raised_by_the_leader():
    with with_processes(2, partial(process_jobs.fail, UserError("no such luck"))) as ranks:
        with pytest.raises(UserError, match="no such luck"):
            ranks.gather(None)
        with pytest.raises(RunError, match="Lost contact"):
            ranks.gather(None)


def test_another_process_gives_up_when_the_leader_does():
    with with_processes(2, process_jobs.wait_to_give_up) as ranks:
        assert not ranks.any_gave_up(False) and ranks.any_gave_up(True)
        assert ranks.gather("done") == ["done", "gave up"]


def test_the_number_of_cores_changes_no_bit_and_no_process_is_left(tmp_path):
    before = psutil.Process().children()
    for threads in (1, 6):
        assert run(tmp_path / str(threads), *PONG, "steps=240", f"threads={threads}")["ranks"] == 2
    assert_identical(newest(tmp_path / "1")["learner"], newest(tmp_path / "6")["learner"])
    assert games(tmp_path / "1") == games(tmp_path / "6") and len(games(tmp_path / "1")) >= 8
    assert psutil.Process().children() == before


def test_there_are_no_more_processes_than_units_of_envs(tmp_path):
    assert run(tmp_path, *TINY, "env.num_envs=3", "env.groups=3", "steps=1")["ranks"] == 1


def test_a_class_that_cannot_be_imported_and_the_current_folder_reach_the_others(tmp_path, monkeypatch):
    class FromNotebook:
        def job(self, ranks):
            from beside_the_notebook import NAME

            ranks.gather(NAME)

    (tmp_path / "beside_the_notebook.py").write_text("NAME = 'found'")
    monkeypatch.chdir(tmp_path)
    with with_processes(2, FromNotebook().job) as ranks:
        assert ranks.gather(None) == [None, "found"]


def test_too_many_groups_are_refused_before_any_process_starts(tmp_path):
    with pytest.raises(UserError, match=r"env\.groups=30000 needs as many processes"):
        run(tmp_path, *PONG, "env.num_envs=60000", "env.groups=30000")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP])
def test_a_signal_to_every_process_stops_and_saves(number, tmp_path):
    with started("train", *PONG, f"run_dir={tmp_path}") as leader:
        wait_until(lambda: episodes(tmp_path))
        (other,) = psutil.Process(leader.pid).children()
        other.send_signal(number)
        time.sleep(0.2)
        os.kill(leader.pid, number)
        _, said = leader.communicate(timeout=60)
    assert leader.returncode == 75 and "Traceback" not in said and not other.is_running()
    assert run(tmp_path, f"steps={summary(tmp_path)['steps'] + 1}")["finished"]


@pytest.mark.parametrize("victim", ["leader", "other"])
def test_killing_one_process_ends_the_other(victim, tmp_path):
    with started("train", *PONG, f"run_dir={tmp_path}") as leader:
        wait_until(lambda: episodes(tmp_path))
        (other,) = psutil.Process(leader.pid).children()
        (leader if victim == "leader" else other).kill()
        _, said = leader.communicate(timeout=60)  # returns once both have closed the pipe
    assert "Traceback" not in said
    assert victim == "leader" or (leader.returncode == 1 and "Lost contact" in said)
