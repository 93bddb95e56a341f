import os
import signal
import time
from functools import partial

import psutil
import pytest
import torch

from fun.errors import RunError, UserError
from fun.system.processes import with_helpers
from tests.support import assert_identical, episodes, games, newest, run, started, summary, wait_until
from tests.training import helper_jobs

PONG = ["env.num_envs=4", "env.max_frames=100", "agent.width=8", "agent.normalise_observations=false", "device=cpu"]


def test_three_ranks_average_gather_and_hear_the_leader():
    with with_helpers(3, helper_jobs.exchange) as ranks:
        results = helper_jobs.exchange(ranks)
    assert [rank for rank, _, _ in results] == [0, 1, 2]
    for _, said, tensors in results:
        assert said == "from 0"
        assert_identical(tensors, [torch.tensor(2.0), torch.full((3,), 2.0).double(), torch.full((50, 7), 2.0)])


def test_a_helpers_error_is_raised_by_the_leader():
    with with_helpers(2, partial(helper_jobs.fail, UserError("no such luck"))) as ranks:
        with pytest.raises(UserError, match="no such luck"):
            ranks.gather(None)
        with pytest.raises(RunError, match="Lost contact"):
            ranks.gather(None)


def test_a_helper_gives_up_when_the_leader_does():
    with with_helpers(2, helper_jobs.wait_to_give_up) as ranks:
        assert not ranks.any_gave_up(False) and ranks.any_gave_up(True)
        assert ranks.gather("done") == ["done", "gave up"]


def test_the_number_of_cores_changes_no_bit_and_no_helper_is_left(tmp_path):
    before = psutil.Process().children()
    for threads in (1, 6):
        assert run(tmp_path / str(threads), *PONG, "steps=240", f"threads={threads}")["ranks"] == 2
    assert_identical(newest(tmp_path / "1")["learner"], newest(tmp_path / "6")["learner"])
    assert games(tmp_path / "1") == games(tmp_path / "6") and len(games(tmp_path / "1")) >= 8
    assert psutil.Process().children() == before


def test_groups_without_whole_pairs_stay_in_one_process(tmp_path):
    assert run(tmp_path, *PONG, "env.num_envs=6", "steps=1")["ranks"] == 1


def test_too_many_groups_are_refused_before_any_process_starts(tmp_path):
    with pytest.raises(UserError, match=r"env\.groups=30000 needs as many processes"):
        run(tmp_path, *PONG, "env.num_envs=60000", "env.groups=30000")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_every_process_stops_and_saves(number, tmp_path):
    with started("train", *PONG, f"run_dir={tmp_path}") as leader:
        wait_until(lambda: episodes(tmp_path))
        (helper,) = psutil.Process(leader.pid).children()
        helper.send_signal(number)
        time.sleep(0.2)
        os.kill(leader.pid, number)
        _, said = leader.communicate(timeout=60)
    assert leader.returncode == 75 and "Traceback" not in said and not helper.is_running()
    assert run(tmp_path, f"steps={summary(tmp_path)['steps'] + 1}")["finished"]


@pytest.mark.parametrize("victim", ["leader", "helper"])
def test_killing_one_process_ends_the_other(victim, tmp_path):
    with started("train", *PONG, f"run_dir={tmp_path}") as leader:
        wait_until(lambda: episodes(tmp_path))
        (helper,) = psutil.Process(leader.pid).children()
        (leader if victim == "leader" else helper).kill()
        _, said = leader.communicate(timeout=60)  # returns once both have closed the pipe
    assert "Traceback" not in said
    assert victim == "leader" or (leader.returncode == 1 and "Lost contact" in said)
