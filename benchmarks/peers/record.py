"""What every peer's script takes and leaves: the files of a fun run, as far as the benchmarks read them."""

import argparse
import json
import time
from pathlib import Path

import psutil

WARM_UP_UPDATES = 2


class Record:
    def __init__(self, presets: list[str]) -> None:
        parser = argparse.ArgumentParser()
        parser.add_argument("preset", choices=presets)
        parser.add_argument("game")
        parser.add_argument("folder", type=Path)
        parser.add_argument("--seed", type=int, default=0)
        parser.add_argument("--seconds", type=float, default=float("inf"), help="of training after the warm-up")
        self.options = parser.parse_args()
        self.started = psutil.Process().create_time()
        self.updates: list[tuple[int, float]] = []  # steps so far, and when
        self.episodes = (self.options.folder / "episodes.csv").open("w", buffering=1)
        print("step,seconds,return", file=self.episodes)

    def add_game(self, step: int, score: float) -> None:
        print(step, round(time.time() - self.started, 3), score, sep=",", file=self.episodes)

    def add_update(self, steps: int) -> None:
        if not self.updates or steps > self.updates[-1][0]:
            self.updates.append((steps, time.monotonic()))

    @property
    def time_is_up(self) -> bool:
        timed = self.updates[WARM_UP_UPDATES - 1 :]
        return len(timed) > 1 and timed[-1][1] - timed[0][1] >= self.options.seconds

    def finish(self) -> None:
        (first_steps, first_time), (steps, last_time) = self.updates[WARM_UP_UPDATES - 1], self.updates[-1]
        summary = {"steps_per_second": (steps - first_steps) / (last_time - first_time)}
        (self.options.folder / "summary.json").write_text(json.dumps(summary))
