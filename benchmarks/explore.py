"""Trains FuN and the LSTM with `experiment=explore` on five sparse tasks, and draws docs/exploration.md.

Each run is one process on one core. Run it again to go on where it stopped.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed

from benchmarks import explore_page
from benchmarks.atari import output_of
from benchmarks.explore_tasks import AGENTS, SPANS, TASKS, runs_of
from fun.runs.episodes import EPISODES


def fun(*arguments: str) -> dict[str, Any]:
    return json.loads(output_of([sys.executable, "-m", "fun", *arguments, "device=cpu"]))


def curve(episodes: Path, steps: int) -> list[float | None]:
    """The mean return of the training episodes that ended in each span."""
    step, returns = np.loadtxt(episodes, delimiter=",", skiprows=1, usecols=(0, 2), ndmin=2).T
    span = np.minimum((step - 1) * SPANS // steps, SPANS - 1)
    return [float(f"{returns[span == index].mean():.4g}") if index in span else None for index in range(SPANS)]


def job(folder: Path, name: str, agent: str, seed: int) -> None:
    task, result, run = TASKS[name], runs_of(name, agent)[seed], folder / name / f"{agent}_{seed}"
    if result.exists():
        return
    settings = [*task.settings, f"agent={agent}", f"seed={seed}", f"steps={task.steps}"]
    summary = fun("train", *settings, "threads=1", f"run_dir={run}")
    stored = {"commit": summary["versions"]["commit"], "curve": curve(run / EPISODES, task.steps)}
    stored["final"] = fun("eval", f"run={run}", *task.evaluation)["return_mean"]
    if agent == "fun":
        swapped = fun("eval", f"run={run}", "goals=swapped", f"episodes={task.swapped_episodes}")
        stored |= {key: swapped[key] for key in ("goal_reliance", "goal_reliance_interval")}
    result.parent.mkdir(parents=True, exist_ok=True)
    result.write_text(json.dumps(stored, separators=(",", ":")) + "\n")
    print(f"{name}, {agent}, seed {seed}: {stored['final']:g}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=list(AGENTS))
    parser.add_argument("--seeds", nargs="+", type=int, help="only these of a task's seeds")
    parser.add_argument("--folder", type=Path, default=Path("runs/explore"))
    parser.add_argument("--jobs", type=int, default=cpu_count(), help="runs at once")
    options = parser.parse_args()
    Parallel(options.jobs, prefer="threads")(
        delayed(job)(options.folder, name, agent, seed)
        for name in options.tasks
        for agent in options.agents
        for seed in runs_of(name, agent)
        if seed in (options.seeds or [seed])
    )
    explore_page.main()


if __name__ == "__main__":
    main()
