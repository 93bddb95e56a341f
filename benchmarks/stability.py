"""Checks that the defaults for Gymnasium envs learn from rewards of any unit, and keep what they have learned.

Prints the table of docs/defaults.md. Run it again to go on where it stopped.
"""

import argparse
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from joblib import Parallel, cpu_count, delayed

import fun
from benchmarks.pages import table
from fun.runs.episodes import EPISODES, read_episodes
from fun.runs.score import WINDOW
from fun.training import Callback, Update

SEEDS = {"fun": range(21, 26), "lstm": range(26, 31)}  # the LSTM's seeds 21 to 24 had a part in its tuning
FACTORS = (0.001, 10, 10_000)
BALANCED, SWUNG_UP = 400, -120
SPAN, HELD_FROM = 50_000, 300_000


class Paid(gym.RewardWrapper):
    def __init__(self, env: gym.Env, factor: float) -> None:
        super().__init__(env)
        self.factor = factor

    def reward(self, reward: Any) -> float:
        return reward * self.factor


class StopAt(Callback):
    def __init__(self, score: float) -> None:
        self.score = score

    def after_update(self, update: Update) -> None:
        if update.score is not None and update.score >= self.score:
            update.stop()


def train(folder: Path, env: dict[str, Any], **settings: Any) -> tuple[np.ndarray, np.ndarray]:
    fun.train(env={"name": "gym", **env}, run_dir=folder, device="cpu", threads=1, **settings)
    episodes = read_episodes(folder / EPISODES)
    return episodes.steps, episodes.returns


def steps_to(score: float, steps: np.ndarray, returns: np.ndarray) -> str:
    reached = np.convolve(returns, np.ones(WINDOW), "valid") / WINDOW >= score
    return f"{steps[WINDOW - 1 + reached.argmax()] / 1000:.0f}" if reached.any() else "–"


def row(folder: Path, agent: str, seed: int) -> list[str]:
    folder, settings = folder / f"{agent}_{seed}", {"agent": agent, "seed": seed}
    steps, returns = train(folder / "cart_pole", {"id": "CartPole-v1"}, **settings)
    cells = [steps_to(BALANCED, steps, returns)]
    for factor in FACTORS:
        env = {"id": "CartPole-v1", "wrappers": [{"_target_": "benchmarks.stability.Paid", "factor": factor}]}
        stop = [{"_target_": "benchmarks.stability.StopAt", "score": 1.02 * BALANCED * factor}]
        cells.append(steps_to(BALANCED * factor, *train(folder / f"paid_{factor}", env, callbacks=stop, **settings)))
    spans = [(steps > start) & (steps <= start + SPAN) for start in range(HELD_FROM, 1_000_000 - SPAN + 1, SPAN // 10)]
    cells.append(f"{min(returns[span].mean() for span in spans):.0f}")
    cells.append(steps_to(SWUNG_UP, *train(folder / "acrobot", {"id": "Acrobot-v1"}, steps=150_000, **settings)))
    return [{"fun": "FuN", "lstm": "LSTM"}[agent], str(seed), *cells]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, default=Path("runs/stability"))
    parser.add_argument("--jobs", type=int, default=cpu_count(), help="runs at once")
    options = parser.parse_args()
    jobs = (delayed(row)(options.folder, agent, seed) for agent, seeds in SEEDS.items() for seed in seeds)
    header = ["Agent", "Seed", "CartPole", *(f"Reward × {factor:,}" for factor in FACTORS), "Worst span", "Acrobot"]
    print(table(header, Parallel(options.jobs)(jobs)))


if __name__ == "__main__":
    main()
