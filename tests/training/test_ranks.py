import socket
from contextlib import ExitStack, chdir, contextmanager
from types import SimpleNamespace

import pytest
import torch

from fun.errors import UserError
from fun.objectives.batches import join_envs
from fun.system.ranks import Ranks
from fun.training.shares import share_of
from tests.support import (
    ENDLESS,
    TINY,
    assert_identical,
    config_of,
    episodes,
    games,
    run,
    started,
    summary,
    trainer_of,
    wait_until,
)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def torchrun(*arguments):
    address = ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    with started(*address, "--nproc-per-node=2", "-m", *arguments, module="torch.distributed.run") as process:
        printed, said = process.communicate(timeout=240)
    assert process.returncode == 0, said
    return printed


@contextmanager
def two_hosts(*arguments, folders=(".", ".")):
    """Two ranks with no torchrun above them to pass signals on, as on separate hosts."""
    shared = {
        "WORLD_SIZE": "2",
        "LOCAL_RANK": "0",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
    }
    with ExitStack() as stack:
        ranks = []
        for rank, folder in enumerate(folders):
            with chdir(folder):
                ranks.append(stack.enter_context(started("train", *arguments, environ=shared | {"RANK": str(rank)})))
        yield ranks


@pytest.mark.parametrize(("agent", "sizes"), [("fun", [4, 4]), ("lstm", [4, 3])])
def test_ranks_stay_identical_and_their_gradient_is_that_of_the_joined_batch(agent, sizes, tmp_path):
    settings = [*TINY, f"agent={agent}", f"env.num_envs={sum(sizes)}", "max_grad_norm=1e9"]
    torchrun("tests.training.rank_probe", tmp_path, *settings)
    first, second = (torch.load(tmp_path / f"{rank}.pt", weights_only=False) for rank in range(2))
    assert_identical(first["after"], second["after"])
    assert [held["batch"][0].reward.shape[1] for held in (first, second)] == sizes
    alone = trainer_of(*settings).learner
    alone.load_state_dict(first["before"])
    alone.update(*join_envs([first["batch"], second["batch"]]), 0)
    torch.testing.assert_close(alone.gradient, first["gradient"])
    torch.testing.assert_close(alone.state_dict(), first["after"])


def test_two_ranks_learn_in_one_folder_and_one_rank_goes_on(tmp_path):
    printed = torchrun("fun", "train", "env=compass", "env.radius=4", "steps=5e4", f"run_dir={tmp_path}")
    result = summary(tmp_path)
    assert result["return_mean"] > 0.9 and result["ranks"] == 2 and len(printed.splitlines()) == 1
    assert sum(int(row["length"]) for row in episodes(tmp_path)) > 0.95 * result["steps"]
    result = run(tmp_path, "steps=5.3e4")
    assert result["return_mean"] > 0.9 and result["ranks"] == 1


def test_a_signal_to_one_rank_stops_both_and_they_go_on_exactly(tmp_path):
    with two_hosts(*ENDLESS, f"run_dir={tmp_path / 'cut'}") as ranks:
        wait_until(lambda: episodes(tmp_path / "cut"))
        ranks[1].terminate()
        assert [rank.wait(60) for rank in ranks] == [75, 75]
    steps = summary(tmp_path / "cut")["steps"] + 240
    for name in ("cut", "whole"):
        with two_hosts(*TINY, f"steps={steps}", f"run_dir={tmp_path / name}") as ranks:
            assert [rank.wait(120) for rank in ranks] == [0, 0]
    assert games(tmp_path / "cut") == games(tmp_path / "whole")


@pytest.mark.parametrize("victim", [0, 1])
def test_killing_one_rank_ends_the_other(victim, tmp_path):
    with two_hosts(*ENDLESS, f"run_dir={tmp_path}") as ranks:
        wait_until(lambda: episodes(tmp_path))
        ranks.pop(victim).kill()
        _, said = ranks[0].communicate(timeout=60)  # gloo's own limit is half an hour
    assert ranks[0].returncode == 1 and "Lost contact with another rank" in said and "Traceback" not in said


def test_the_host_that_has_the_run_leads_whatever_its_rank(tmp_path):
    disks = [tmp_path / "empty", tmp_path / "with_run"]
    disks[0].mkdir()
    run(disks[1] / "run", *TINY, "steps=48")
    with two_hosts("run_dir=run", "steps=96", folders=disks) as ranks:
        said = [rank.communicate(timeout=120)[1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 0] and "Going on from step 48" in said[1]
    assert summary(disks[1] / "run")["steps"] == 96 and not list(disks[0].iterdir())


def shares(count, *settings, torchrun=False):
    config = config_of(*TINY, *settings)
    parts = [share_of(config, SimpleNamespace(rank=rank, count=count, launched=torchrun)) for rank in range(count)]
    assert [env for part in parts for env in part] == list(range(config.env.num_envs))
    return [len(part) for part in parts]


def test_envs_are_shared_in_whole_units():
    assert shares(3, "env.num_envs=16") == shares(3, "env.num_envs=16", torchrun=True) == [6, 6, 4]
    assert shares(2, "env.num_envs=7") == [4, 3]
    assert shares(2, "env.num_envs=6") == [4, 2] and shares(2, "env.num_envs=6", torchrun=True) == [3, 3]
    assert shares(2, "env.num_envs=12", "algorithm=ppo", "algorithm.minibatches=2", torchrun=True) == [8, 4]
    with pytest.raises(UserError, match=r"in each of 3 processes. Make it a multiple of 4, and at least 12"):
        shares(3, "env.num_envs=8", "algorithm=ppo", "algorithm.minibatches=2", torchrun=True)


def test_a_stray_variable_of_torchrun_is_ignored(monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "8")
    assert Ranks().local_count == 1
