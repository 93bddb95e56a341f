"""Builders and process helpers that several test files share."""

import csv
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import torch
from optree import tree_leaves

from fun.cli.launch import launch
from fun.runs import checkpoints
from fun.settings.compose import load_config
from fun.settings.request import Request
from fun.system.ranks import Ranks
from fun.training.resolve import resolve
from fun.training.run import train
from fun.training.trainer import Trainer

ROOT = Path(__file__).parent.parent
ENVIRON = {**os.environ, "PYTHONPATH": str(ROOT), "CUDA_VISIBLE_DEVICES": ""}
# 24 steps an update, with episodes that end in both ways.
TINY = ["env=compass", "env.radius=3", "env.time_limit=9", "env.num_envs=4", "agent.width=8", "rollout=6"]
ENDLESS = [*TINY, "steps=1e9"]


def toy(name, **kwargs):
    arguments = [f"+env.kwargs.{key}={value!r}" for key, value in kwargs.items()]
    return [
        "env=gym",
        f"env.id=tests.toy_envs:{name}-v0",
        *arguments,
        "env.num_envs=4",
        "agent.width=8",
        "rollout=6",
    ]


def config_of(*overrides):
    return load_config("train", ["device=cpu", *overrides])


def trainer_of(*overrides):
    trainer = Trainer(config_of(*overrides), Ranks(), cores=1)
    trainer.load(trainer.first_checkpoint())
    return trainer


def run(folder, *overrides):
    """Trains in this process."""
    return train(Request(["device=cpu", f"run_dir={folder}", *overrides]))


def resolved(*overrides, stored=None, **values):
    """The settings of a job, which goes on from the config `stored` if there is one."""
    return resolve(Request(overrides, values), stored and stored.model_dump())


@contextmanager
def signals_restored():
    handlers = {number: signal.getsignal(number) for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def command(name, *arguments):
    """The command line, in this process."""
    with signals_restored():
        launch(name, list(map(str, arguments)), time.monotonic())


def fun(*arguments, **options):
    words = [sys.executable, "-m", "fun", *map(str, arguments)]
    return subprocess.run(words, capture_output=True, text=True, env=ENVIRON, timeout=240, **options)


@contextmanager
def started(*arguments, module="fun", environ=None):
    """A process that is gone, with its children, when the block ends."""
    words = [sys.executable, "-m", module, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, env=ENVIRON | (environ or {}), **pipes) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                for member in [*psutil.Process(process.pid).children(recursive=True), process]:
                    with suppress(psutil.NoSuchProcess):
                        member.kill()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def episodes(folder):
    path = Path(folder, "episodes.csv")
    return list(csv.DictReader(path.read_text().splitlines())) if path.exists() else []


def games(folder):
    """The episodes without their times."""
    return [(row["step"], row["return"], row["length"]) for row in episodes(folder)]


def summary(folder):
    return json.loads(Path(folder, "summary.json").read_text())


def newest(folder):
    return checkpoints.load(checkpoints.numbered(Path(folder))[-1])


def contents(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def assert_identical(first, second):
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def assert_trees_close(first, second):
    torch.testing.assert_close(tree_leaves(first), tree_leaves(second), rtol=1e-4, atol=1e-5)


def random_ages(steps, envs, chance=0.15):
    """Ages for steps + 1 steps from an episode's start, with resets at random places, and the endings."""
    ended = torch.rand(steps, envs) < chance
    age = torch.zeros(steps + 1, envs, dtype=torch.long)
    for t in range(steps):
        age[t + 1] = (age[t] + 1) * ~ended[t]
    return age, ended
