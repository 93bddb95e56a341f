"""Races FuN and the LSTM against Stable-Baselines3's PPO on other people's envs, and draws docs/suite.md.

Each run is one process that computes on one core, and its clock is that process's CPU time, start-up included. Run it
again to go on where it stopped; delete benchmarks/suite_results/ to start over.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from joblib import Parallel, cpu_count, delayed

from benchmarks import suite_page
from benchmarks.clock import CLOCKED
from benchmarks.suite_tasks import PEER, PEER_SECONDS, RESULTS, SEEDS, SYSTEMS, TASKS, TICK, Task
from benchmarks.systems import ROOT, peer_python
from fun.runs.provenance import checkout_commit
from fun.runs.score import WINDOW


def command(task: Task, system: str, seed: int, folder: Path) -> list[str]:
    if system == PEER:
        script = [str(peer_python("sb3")), str(ROOT / "benchmarks/peers/sb3_suite.py")]
        return [
            *script,
            task.recipe,
            task.id,
            str(folder / CLOCKED),
            f"--seed={seed}",
            f"--seconds={PEER_SECONDS[task.preset]}",
        ]
    clock = f"callbacks=[{{_target_:benchmarks.clock.Clock,seconds:{task.seconds}}}]"
    settings = [*task.settings, f"agent={system}", f"seed={seed}", "device=cpu", "threads=1", clock]
    return [sys.executable, "-m", "fun", "train", *settings, f"run_dir={folder}"]


def store(episodes: Path, result: Path) -> None:
    """The mean of the last 100 episodes at every tick of the clock, or null while there are fewer."""
    steps, seconds, returns = np.loadtxt(episodes, delimiter=",", skiprows=1, ndmin=2).T
    ended = np.searchsorted(seconds, np.arange(0, seconds[-1] + TICK, TICK), "right")
    scores = [float(f"{returns[end - WINDOW : end].mean():.4g}") if end >= WINDOW else None for end in ended]
    result.parent.mkdir(parents=True, exist_ok=True)
    first = float(f"{returns[: WINDOW // 5].mean():.4g}")
    stored = {"commit": checkout_commit(ROOT), "steps": int(steps[-1]), "first": first, "scores": scores}
    result.write_text(json.dumps(stored, separators=(",", ":")) + "\n")


def run(name: str, system: str, seed: int) -> None:
    if (result := RESULTS / name / f"{system}_{seed}.json").exists():
        return
    with tempfile.TemporaryDirectory() as folder:
        arguments, environ = command(TASKS[name], system, seed, Path(folder)), os.environ | {"OMP_NUM_THREADS": "1"}
        if (done := subprocess.run(arguments, cwd=ROOT, env=environ, capture_output=True, text=True)).returncode:
            sys.exit(f"{done.stderr[-3000:]}\nFailed: {' '.join(arguments)}")
        store(Path(folder, CLOCKED), result)
    print(f"{name}, {system}, seed {seed}: {json.loads(result.read_text())['scores'][-1]}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=list(SYSTEMS))
    parser.add_argument("--jobs", type=int, default=cpu_count(), help="runs at once")
    options = parser.parse_args()
    Parallel(options.jobs, prefer="threads")(
        delayed(run)(name, system, seed) for seed, name, system in product(SEEDS, options.tasks, options.systems)
    )
    if len(list(RESULTS.glob("*/*.json"))) == len(TASKS) * len(SYSTEMS) * len(SEEDS):
        suite_page.main()


if __name__ == "__main__":
    main()
