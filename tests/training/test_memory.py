"""The memory estimate, against the peak of real runs."""

import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch

from fun.agents import make_agent
from fun.errors import UserError
from fun.training import memory, trainer
from tests.support import ENVIRON, config_of, run

CPU = torch.device("cpu")


def check(*settings, device=CPU, sharers=1):
    config = config_of(*settings)
    memory.check_fits(config, config.env.spaces(), torch.float32, device, config.env.num_envs // sharers, sharers)


def peak_of_a_resumed_run(folder, *settings):
    """Prints the bytes that it takes beyond those of a tiny run. Needs a process of its own."""

    def peak():
        return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])

    trainer.keep_freed_memory = lambda: None  # what the allocator keeps varies by up to a quarter of a gigabyte
    run(f"{folder}/tiny", *settings, "agent.width=8", "env.num_envs=4", "rollout=10", "steps=1")
    Path("/proc/self/clear_refs").write_text("5")  # forgets the peak so far
    before = peak()
    for updates in (1, 2):
        run(f"{folder}/real", *settings, f"steps={updates * config_of(*settings).batch_steps}")
    print(peak() - before)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize(
    "settings",
    [
        "env=compass agent.width=512 env.num_envs=2 rollout=10",
        "env=compass env.num_envs=256 rollout=40",
        "env.groups=1 env.num_envs=4 rollout=200 algorithm=ppo algorithm.passes=1 algorithm.minibatches=2",
        "env.groups=1 env.num_envs=2 rollout=120 agent.channels=[32,64] agent.residual_blocks=2",
    ],
    ids=["weights", "rollouts", "images", "residual"],
)
def test_the_estimate_is_near_the_real_peak(settings, tmp_path):
    settings = [*settings.split(), "precision=float32", "agent.normalise_observations=false"]
    code = f"from tests.training.test_memory import *; peak_of_a_resumed_run({str(tmp_path)!r}, *{settings})"
    environ = ENVIRON | {"MALLOC_MMAP_THRESHOLD_": "65536"}
    measured = int(subprocess.check_output([sys.executable, "-c", code], env=environ).split()[-1])
    config = config_of(*settings)
    spaces = config.env.spaces()
    need, _ = memory.needs(
        config, spaces, memory.weight_shapes(config, spaces), torch.float32, False, config.env.num_envs, 1
    )
    # Wide, as the peak of the convolutions has varied by more than a fifth between CPUs and releases of torch.
    assert 0.55 < (need.weights + need.rollouts) / measured < 1.6


@pytest.mark.parametrize("settings", [["agent=fun"], ["env=compass", "agent=option_critic"]])
def test_all_weights_are_counted_and_the_random_numbers_are_left_alone(settings):
    config, state = config_of(*settings, "agent.width=8"), torch.get_rng_state()
    shapes = memory.weight_shapes(config, spaces := config.env.spaces())
    assert torch.equal(torch.get_rng_state(), state)
    assert shapes == [weight.shape for weight in make_agent(config.agent, spaces).parameters()]


def test_an_agent_that_cannot_fit_is_refused_before_it_is_built(monkeypatch, tmp_path):
    monkeypatch.setattr(memory, "host_memory", lambda: 32 * 10**9)
    monkeypatch.setattr(torch.nn.init, "orthogonal_", lambda weight, _: weight.is_meta or pytest.fail("it is built"))
    with pytest.raises(UserError, match=r"agent.width=8192 and 1,\d{3},\d{3},\d{3} weights needs about [\d.]+ GB"):
        run(tmp_path / "run", "env=compass", "agent.width=8192")
    assert not (tmp_path / "run").exists()


def test_a_memory_of_past_play_that_cannot_fit_is_refused(monkeypatch):
    monkeypatch.setattr(memory, "host_memory", lambda: 8 * 10**9)
    check("experiment=explore")
    check("imitation.memory=1e6")
    with pytest.raises(UserError, match=r"imitation.memory=1000000 .* needs about (18|19)\.\d GB"):
        check("experiment=explore", "imitation.memory=1e6")


def test_each_process_has_its_own_weights(monkeypatch):
    monkeypatch.setattr(memory, "host_memory", lambda: 8 * 10**9)
    check("env=compass", "agent.width=2048")
    with pytest.raises(UserError, match="An agent with"):
        check("env=compass", "agent.width=2048", sharers=4)


def test_the_weights_must_fit_the_gpu_too(monkeypatch):
    monkeypatch.setattr(memory, "host_memory", lambda: 10**12)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: SimpleNamespace(total_memory=16 * 10**9))
    check("env=compass", "agent.width=2048", device=torch.device("cuda"))
    with pytest.raises(UserError, match=r"agent.width=8192 .* of GPU memory"):
        check("env=compass", "agent.width=8192", device=torch.device("cuda"))


def test_a_slow_start_is_announced(monkeypatch, capfd):
    monkeypatch.setattr(memory, "host_memory", lambda: 10**12)
    check("env=compass", "agent.width=512")
    assert capfd.readouterr() == ("", "")
    check("env=compass", "agent.width=8192")
    assert "This can take minutes" in "".join(capfd.readouterr())
