"""Time until the mean of the last 20 games first reaches a score, start-up included. One run at a time.

Run it again to go on where it stopped. A run that was cut short starts again, as a resumed one would not compare.
"""

import argparse
import json
import math
import shutil
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from benchmarks.systems import PEERS, fun_command, peer_command, running

GAMES = 20


class Result(NamedTuple):
    reached: bool
    seconds: float
    steps: int
    score: float | None

    def __str__(self) -> str:
        if self.reached:
            return f"{self.seconds:.0f} s at {self.steps / 1e6:.2f}M steps"
        return f"over {self.seconds:.0f} s (score {self.score} at {self.steps / 1e6:.2f}M steps)"


def standing(episodes: Path, target: float, seconds: float) -> Result:
    """After `seconds` of the run."""
    lines = episodes.read_text().split("\n")[1:-1] if episodes.exists() else []  # the last may be half written
    if len(lines) < GAMES:
        return Result(False, seconds, 0, None)
    table = np.loadtxt(lines, delimiter=",", usecols=(0, 1, 2))
    means = np.convolve(table[:, 2], np.ones(GAMES), "valid") / GAMES
    if (means >= target).any():
        step, when, _ = table[(means >= target).argmax() + GAMES - 1]
        return Result(True, float(when), int(step), target)
    return Result(False, seconds, int(table[-1, 0]), round(float(means[-1]), 1))


def race(command: Callable[[Path], list[str]], folder: Path, target: float, limit: float) -> Result:
    stored = folder / "result.json"
    if stored.exists() and ((result := Result(*json.loads(stored.read_text()))).reached or result.seconds >= limit):
        return result
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    started, result = time.monotonic(), Result(False, 0, 0, None)
    with running(command(folder)) as run:
        while not result.reached and result.seconds < limit and run.goes_on():
            result = standing(folder / "episodes.csv", target, time.monotonic() - started)
    stored.write_text(json.dumps(result))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="pong")
    parser.add_argument("--score", type=float, default=18)
    parser.add_argument("--seeds", nargs="+", type=int, default=[1, 2, 3])
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=["Sample Factory, tuned"])
    parser.add_argument("--peer-seeds", nargs="+", type=int, help="by default the same")
    parser.add_argument("--patience", type=float, default=math.inf, help="stop a peer at this multiple of our median")
    parser.add_argument("--folder", type=Path, default=Path("runs/race"))
    options = parser.parse_args()
    game, folder = options.game, options.folder / f"{options.game}_{options.score:g}"

    def row(name: str, results: dict[int, Result]) -> None:
        print(f"| {name} | {'; '.join(f'seed {seed}: {result}' for seed, result in results.items())} |", flush=True)

    def fun(seed: int, run: Path) -> list[str]:
        return fun_command(game, run, f"seed={seed}")

    def peer(name: str, seed: int, run: Path) -> list[str]:
        return peer_command(name, game, run, f"--seed={seed}")

    print(f"| System | Time to {options.score:g} |\n| --- | --- |")
    ours = {seed: race(partial(fun, seed), folder / f"fun_{seed}", options.score, math.inf) for seed in options.seeds}
    row("`fun train`", ours)
    limit = options.patience * median(result.seconds for result in ours.values())
    for name in options.peers:
        runs = {seed: folder / "_".join([*PEERS[name], str(seed)]) for seed in options.peer_seeds or options.seeds}
        row(name, {seed: race(partial(peer, name, seed), run, options.score, limit) for seed, run in runs.items()})


if __name__ == "__main__":
    main()
