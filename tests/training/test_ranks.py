import socket
from contextlib import ExitStack, contextmanager

import pytest
import torch

from fun.errors import UserError
from fun.objectives.batches import join_envs
from fun.system.ranks import Ranks
from tests.support import (
    ENDLESS,
    TINY,
    assert_identical,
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
def two_hosts(*arguments):
    """Two ranks with no torchrun above them to pass signals on, as on separate hosts."""
    shared = {
        "WORLD_SIZE": "2",
        "LOCAL_RANK": "0",
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": str(free_port()),
    }
    with ExitStack() as stack:
        yield [stack.enter_context(started("train", *arguments, environ=shared | {"RANK": rank})) for rank in "01"]


def test_ranks_stay_identical_and_their_gradient_is_that_of_the_joined_batch(tmp_path):
    settings = [*TINY, "env.num_envs=8", "max_grad_norm=1e9"]
    torchrun("tests.training.rank_probe", tmp_path, *settings)
    first, second = (torch.load(tmp_path / f"{rank}.pt", weights_only=False) for rank in range(2))
    assert_identical(first["after"], second["after"])
    assert not torch.equal(first["batch"][0].inputs.observation, second["batch"][0].inputs.observation)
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


def test_envs_are_shared_equally_or_not_at_all():
    ranks = Ranks()
    ranks.count, ranks.rank = 3, 1
    assert ranks.share_of(12) == range(4, 8)
    with pytest.raises(UserError, match="3 ranks"):
        ranks.share_of(16)
