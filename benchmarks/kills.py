"""Kills a run with SIGKILL at random moments, and checks that it ends exactly like a run left alone."""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch

from fun.runs import checkpoints
from fun.system.files import DRAFT_PREFIX

# A wide net and a save after each update, so that much of the time goes into saving.
SETTINGS = ["env=compass", "env.radius=3", "env.num_envs=4", "rollout=4", "agent.width=256", "device=cpu"]


def command(folder: Path, *settings: str) -> list[str]:
    return [sys.executable, "-m", "fun", "train", *SETTINGS, f"run_dir={folder}", *settings]


def saved_steps(folder: Path) -> int:
    return checkpoints.load(paths[-1])["steps"] if (paths := checkpoints.numbered(folder)) else 0


def kill_once(folder: Path, delay: float) -> None:
    """`delay` counts from the moment when the run's folder is first written."""
    expected = f"Going on from step {steps:,}." if (steps := saved_steps(folder)) else "Training"
    endless = command(folder, "steps=1e9", "checkpoint_seconds=0")
    with subprocess.Popen(endless, stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        said = process.stderr.readline()
        time.sleep(delay)
        alive = process.poll() is None
        process.kill()
    if not alive or not said.startswith(expected):
        sys.exit(f"Expected the run to say '{expected}' and go on, but it said: {said}")


def outcome(folder: Path) -> tuple[dict, list[list[str]]]:
    rows = csv.reader((folder / "episodes.csv").read_text().splitlines())
    return checkpoints.load_newest(folder)[0]["learner"], [[step, *rest] for step, _seconds, *rest in rows]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=100)
    kills, moments, in_a_write = parser.parse_args().kills, random.Random(0), 0
    with tempfile.TemporaryDirectory() as scratch:
        killed, left_alone = Path(scratch, "killed"), Path(scratch, "left_alone")
        for _ in range(kills):
            kill_once(killed, moments.uniform(0, 0.4))
            in_a_write += any(killed.rglob(f"{DRAFT_PREFIX}*"))
        steps = saved_steps(killed) + 64
        for folder in (killed, left_alone):
            subprocess.run(command(folder, f"steps={steps}"), check=True, stdout=subprocess.DEVNULL)
        (weights, rows), (true_weights, true_rows) = outcome(killed), outcome(left_alone)
    torch.testing.assert_close(weights, true_weights, rtol=0, atol=0)
    if rows != true_rows:
        sys.exit("episodes.csv differs from that of the run left alone.")
    print(f"Resumed after all {kills} kills ({in_a_write} left a half-written file). Identical at step {steps:,}.")


if __name__ == "__main__":
    main()
