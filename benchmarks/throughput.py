"""Steps per second of fun, its peers and the bare emulator: interleaved, repeated, and given as medians."""

import argparse
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np
from joblib import cpu_count

from benchmarks.systems import PEERS, fun_command, peer_command, running
from fun.envs.source import env_seeds
from fun.settings.compose import load_config

EMULATOR = "bare emulator"
SHAPES = [
    *(f"env.num_envs={envs}" for envs in (8, 128, 256)),
    *(f"rollout={steps}" for steps in (5, 200, 400)),
    *(f"agent={agent}" for agent in ("lstm", "dlstm", "option_critic")),
    "experiment=three_levels",
    "experiment=paper",
]
FEWEST_UPDATES = 3
CONTENDER = 0.6  # a peer with less than this share of the fastest peer's speed is timed once


class Timing(NamedTuple):
    speed: float
    peak_bytes: int = 0
    start_up: float | None = None


def time_command(command: Callable[[Path], list[str]]) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        with running(command(Path(folder))) as run:
            while run.goes_on():
                pass
        summary = json.loads(Path(folder, "summary.json").read_text())
    speed = summary["steps_per_second"]
    return Timing(speed, run.peak_bytes, summary["seconds"] - summary["steps"] / speed if "steps" in summary else None)


def time_fun(game: str, steps: int, settings: str) -> Timing:
    steps = max(steps, FEWEST_UPDATES * load_config("train", settings.split()).batch_steps)
    return time_command(lambda folder: fun_command(game, folder, f"steps={steps}", *settings.split()))


def time_peer(game: str, seconds: float, name: str) -> Timing:
    return time_command(lambda folder: peer_command(name, game, folder, f"--seconds={seconds}"))


def time_emulator(game: str, steps: int) -> Timing:
    """Random actions on every core, in two batches so that no thread waits for the slowest game."""
    config = load_config("train", [f"env.game={game}"]).env
    count, actions = 4 * cpu_count(), config.spaces().action.n
    batches = [config.make(count, cpu_count()) for _ in range(2)]
    random, rounds = np.random.default_rng(0), steps // (2 * count)
    for index, batch in enumerate(batches):
        batch.reset(env_seeds([index], range(count)))
    started = time.monotonic()
    for batch in batches:
        batch.send(random.integers(actions, size=count))
    for batch in batches * rounds:
        batch.receive()
        batch.send(random.integers(actions, size=count))
    for batch in batches:
        batch.close()
    return Timing((rounds + 1) * 2 * count / (time.monotonic() - started))


def measure(systems: dict[str, Callable[[], Timing]], repeats: int) -> dict[str, list[Timing]]:
    timings = {name: [run()] for name, run in systems.items()}
    fastest = max((timings[name][0].speed for name in systems if name in PEERS), default=0)
    for _ in range(repeats - 1):
        for name, run in systems.items():
            if name not in PEERS or timings[name][0].speed >= CONTENDER * fastest:
                timings[name].append(run())
    return timings


def print_rows(game: str, timings: dict[str, list[Timing]]) -> None:
    speeds = {name: median(timing.speed for timing in each) for name, each in timings.items()}
    fastest = max((speed for name, speed in speeds.items() if name in PEERS), default=None)
    for name, each in timings.items():
        peak, start_up = max(timing.peak_bytes for timing in each), each[-1].start_up
        cells = [
            f"{speeds[name]:,.0f}" + f" ({', '.join(f'{timing.speed:.0f}' for timing in each)})" * (len(each) > 1),
            f"{speeds[name] / fastest:.2f}" if fastest else "",
            f"{speeds[name] / speeds[EMULATOR]:.0%}",
            f"{peak / 1e9:.1f}" if peak else "",
            f"{start_up:.1f}" if start_up else "",
        ]
        print(f"| {game} | {name} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["pong", "breakout", "seaquest"])
    parser.add_argument("--settings", nargs="+", default=[""], help="one string of fun's overrides per row")
    parser.add_argument("--shapes", action="store_const", const=SHAPES, dest="settings", help="many sizes and agents")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS), help="with no name, none")
    parser.add_argument("--steps", type=lambda typed: int(float(typed)), default=32_000, help="of fun and the emulator")
    parser.add_argument("--seconds", type=float, default=6, help="of each peer")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    print("| Game | System | Steps per second | To the fastest peer | Of the emulator | GB | Start-up, s |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    for game in options.games:
        systems = {
            **{f"`{f'fun train {s}'.strip()}`": partial(time_fun, game, options.steps, s) for s in options.settings},
            **{name: partial(time_peer, game, options.seconds, name) for name in options.peers},
            EMULATOR: partial(time_emulator, game, options.steps),
        }
        print_rows(game, measure(systems, options.repeats))


if __name__ == "__main__":
    main()
