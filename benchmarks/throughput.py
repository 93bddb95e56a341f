"""Steps per second of fun, its peers and the bare emulator: interleaved, repeated, and given as medians."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
from joblib import cpu_count

from fun.envs.sources import env_seeds, env_spaces, make_envs
from fun.hydra_config import load_config

PEER = "Stable-Baselines3 A2C"
EMULATOR = "bare emulator"
Timing = tuple[float, float | None]  # steps per second, and peak memory in GB


def time_command(command: list[str]) -> Timing:
    """For a command that prints a JSON summary."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"Failed: {' '.join(command)}")
    return json.loads(output.splitlines()[-1])["steps_per_second"], usage.ru_maxrss / 1e6


def time_fun(game: str, steps: int, settings: str) -> Timing:
    with tempfile.TemporaryDirectory() as folder:
        overrides = [f"env.game={game}", f"steps={steps}", f"run_dir={folder}", *settings.split()]
        return time_command([sys.executable, "-m", "fun", "train", *overrides])


def time_emulator(game: str, steps: int) -> Timing:
    """Random actions on every core, in two batches so that no thread waits for the slowest game."""
    config = load_config("train", [f"env.game={game}"]).env
    count, actions = 4 * cpu_count(), env_spaces(config).actions
    batches = [make_envs(config, count, cpu_count()) for _ in range(2)]
    random, rounds = np.random.default_rng(0), steps // (2 * count)
    for index, batch in enumerate(batches):
        batch.reset(env_seeds([index], range(count)))
    for batch in batches:
        batch.send(random.integers(actions, size=count))
    started = time.monotonic()
    for batch in batches * rounds:
        batch.receive()
        batch.send(random.integers(actions, size=count))
    for batch in batches:
        batch.close()
    return (rounds + 1) * 2 * count / (time.monotonic() - started), None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["pong"])
    parser.add_argument("--settings", nargs="+", default=["", "agent=lstm"], help="one string of overrides per row")
    parser.add_argument("--steps", type=lambda typed: int(float(typed)), default=40_000, help="the peer gets half")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peers", help="the Python that has the peers installed")
    options = parser.parse_args()

    print("| Game | System | Steps per second (each repeat) | Ratio to the peer | Share of the emulator | Peak GB |")
    print("| --- | --- | --- | --- | --- | --- |")
    for game in options.games:
        systems: dict[str, Callable[[], Timing]] = {
            f"fun train {settings}".strip(): partial(time_fun, game, options.steps, settings)
            for settings in options.settings
        }
        if options.peers:
            peer = [
                options.peers,
                str(Path(__file__).with_name("peer_sb3.py")),
                game,
                str(options.steps // 2),
            ]
            systems[PEER] = partial(time_command, peer)
        systems[EMULATOR] = partial(time_emulator, game, options.steps)
        rounds = [{name: run() for name, run in systems.items()} for _ in range(options.repeats)]
        speeds = {name: median(timings[name][0] for timings in rounds) for name in systems}
        for name, speed in speeds.items():
            each = ", ".join(f"{timings[name][0]:.0f}" for timings in rounds)
            ratio = f"{speed / speeds[PEER]:.2f}" if PEER in speeds else ""
            peak = max(timings[name][1] or 0 for timings in rounds)
            memory = f"{peak:.2f}" if peak else ""
            print(f"| {game} | {name} | {speed:,.0f} ({each}) | {ratio} | {speed / speeds[EMULATOR]:.0%} | {memory} |")


if __name__ == "__main__":
    main()
