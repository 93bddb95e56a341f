"""Trains FuN and the LSTM with `experiment=explore` on five sparse tasks, and draws docs/exploration.md.

Each run is one process on one core. Run it again to go on where it stopped.
"""

import argparse
import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, cpu_count, delayed

from benchmarks.atari import output_of
from benchmarks.systems import ROOT
from fun.runs.episodes import EPISODES

RESULTS = ROOT / "benchmarks/explore_results"
AGENTS = {"fun": "FuN", "lstm": "LSTM"}
SPANS = 25  # into which a run's steps are cut, for its curve


class Task(NamedTuple):
    settings: list[str]
    steps: int
    seeds: dict[str, int]  # how many for each agent, from seed 1 on
    evaluation: list[str]  # for the final score
    swapped_episodes: int


def atari(game: str, steps: int, **seeds: int) -> Task:
    settings = [f"env.game={game}", "env.sticky_actions=0.25", "env.groups=1"]
    return Task(settings, steps, seeds, ["env.max_frames=108000", "episodes=10"], 16)


def grid(name: str, steps: int) -> Task:
    return Task(["env=envpool", f"env.id=MiniGrid-{name}-v0"], steps, dict.fromkeys(AGENTS, 5), ["episodes=100"], 100)


TASKS = {
    "Montezuma": atari("montezuma_revenge", 2_500_000, fun=3, lstm=1),
    "Frostbite": atari("frostbite", 2_000_000, fun=1, lstm=1),
    "KeyCorridorS3R3": grid("KeyCorridorS3R3", 500_000),
    "MultiRoom-N4-S5": grid("MultiRoom-N4-S5", 500_000),
    "MemoryS13": grid("MemoryS13", 500_000),
}


def runs_of(name: str, agent: str) -> dict[int, Path]:
    """Each seed's stored result."""
    return {seed: RESULTS / name / f"{agent}_{seed}.json" for seed in range(1, TASKS[name].seeds[agent] + 1)}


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
    settings = ["experiment=explore", *task.settings, f"agent={agent}", f"seed={seed}", f"steps={task.steps}"]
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


if __name__ == "__main__":
    main()
