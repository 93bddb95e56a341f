"""Signals to a whole job, and output that goes nowhere."""

import os
import pty
import signal
import subprocess
import sys

import gymnasium as gym
import pytest

from fun.system.signals import SIGNALS
from fun.training import Callback
from tests.support import ENVIRON, TINY, episodes, newest, run, summary, toy, wait_until
from tests.toy_envs import Counting

STOPPING = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR2)


class Prints(Callback):
    def after_update(self, update):
        print("an update", flush=True)
        print("an update", file=sys.stderr)


class EndedBySignal(Counting):
    """Like an env whose own process gets the job's SIGTERM, once."""

    steps_left = None

    def step(self, action):
        EndedBySignal.steps_left -= 1
        if EndedBySignal.steps_left == 0:
            self.dead = True
            signal.raise_signal(signal.SIGTERM)
        if hasattr(self, "dead"):
            raise EOFError
        return super().step(action)


gym.register("EndedBySignal-v0", EndedBySignal)


@pytest.fixture
def listening():
    handlers = {number: signal.getsignal(number) for number in STOPPING}
    yield SIGNALS.listen
    SIGNALS.__init__()
    for number, handler in handlers.items():
        signal.signal(number, handler)


@pytest.mark.parametrize(("under_submitit", "steps"), [(False, 48), (True, 120)])
def test_a_signal_that_also_ends_the_envs_saves_the_run(under_submitit, steps, tmp_path, listening, monkeypatch):
    monkeypatch.setattr(EndedBySignal, "steps_left", 60)
    if under_submitit:
        signal.signal(signal.SIGUSR2, lambda *_: None)
    listening()
    env = [*toy("Counting"), "env.id=EndedBySignal-v0", "agent.normalise_observations=false"]
    assert run(tmp_path, *env, "steps=120")["steps"] == newest(tmp_path)["steps"] == steps
    assert list(tmp_path.glob("checkpoints/step_*48.pt"))


def test_nohup_still_means_what_it_does(listening):
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    listening()
    signal.raise_signal(signal.SIGHUP)
    assert SIGNALS.stop_signal is None


def test_a_run_outlives_its_output_and_is_saved_on_a_hangup(tmp_path):
    terminal, its_side = pty.openpty()
    printing = "callbacks=[tests.training.test_hangups.Prints]"
    command = [sys.executable, "-m", "fun", "train", *TINY, "steps=1e9", printing, f"run_dir={tmp_path}"]
    reader, unread = os.pipe()
    os.close(reader)
    with subprocess.Popen(command, env=ENVIRON, stdout=unread, stderr=its_side) as process:
        try:
            os.read(terminal, 1)
            for descriptor in (terminal, its_side, unread):
                os.close(descriptor)
            played = len(episodes(tmp_path))
            wait_until(lambda: len(episodes(tmp_path)) > played + 50 or process.poll() is not None)
            process.send_signal(signal.SIGHUP)
            assert process.wait(60) == 75
        finally:
            process.kill()
    assert summary(tmp_path)["episodes"] == len(episodes(tmp_path)) > played + 50
