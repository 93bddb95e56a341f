"""Trains FuN and the LSTM on five games with the defaults, and stores what docs/results.md is drawn from.

Run it again to go on where it stopped.
"""

import argparse
import json
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

from joblib import Parallel, cpu_count, delayed

from benchmarks.systems import ROOT, fun_command
from fun.runs.episodes import EPISODES
from fun.runs.stored import CONFIG, SUMMARY

GAMES = ["pong", "breakout", "seaquest", "ms_pacman", "frostbite"]
AGENTS = ["fun", "lstm"]
SEEDS = [11, 12]
STEPS = 2_000_000
CORES_PER_RUN = 2
RESULTS = ROOT / "benchmarks/results"
RELIANCE = "reliance.json"
# A Breakout agent that never launches the ball would otherwise play for 27,000 steps.
EVALUATION = ["goals=swapped", "episodes=16", "max_steps=5000"]


def output_of(command: list[str]) -> bytes:
    """The command has already said on standard error why it failed."""
    result = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    if result.returncode:
        sys.exit(result.returncode)
    return result.stdout


def job(folder: Path, game: str, agent: str, seed: int) -> None:
    name = Path(game, f"{agent}_{seed}")
    run, kept = folder / name, [CONFIG, EPISODES, SUMMARY]
    settings = [f"agent={agent}", f"seed={seed}", f"steps={STEPS}", f"threads={CORES_PER_RUN}"]
    summary = json.loads(output_of(fun_command(game, run, *settings)))
    if agent == "fun":
        kept.append(RELIANCE)
        if not (run / RELIANCE).exists():
            (run / RELIANCE).write_bytes(output_of([sys.executable, "-m", "fun", "eval", f"run={run}", *EVALUATION]))
    (RESULTS / name).mkdir(parents=True, exist_ok=True)
    for file in kept:
        shutil.copyfile(run / file, RESULTS / name / file)
    print(f"{name}: {summary['return_mean']:g}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", choices=GAMES, default=GAMES)
    parser.add_argument("--agents", nargs="+", choices=AGENTS, default=AGENTS)
    parser.add_argument("--seeds", nargs="+", type=int, default=SEEDS)
    parser.add_argument("--folder", type=Path, default=Path("runs/atari"))
    parser.add_argument("--jobs", type=int, default=max(1, cpu_count() // CORES_PER_RUN), help="runs at once")
    options = parser.parse_args()
    Parallel(options.jobs, prefer="threads")(
        delayed(job)(options.folder, game, agent, seed)
        for seed, agent, game in product(options.seeds, options.agents, options.games)
    )


if __name__ == "__main__":
    main()
