"""Speed of the tabular mode on one core. Run it as `python -m benchmarks.tabular`."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from bisect import bisect
from collections.abc import Callable
from pathlib import Path

import numpy as np

from fun.envs.finite.grid import MAX_SIDE
from fun.envs.finite.problems import Problem
from fun.settings.compose import load_config
from fun.tabular.convergence import ConvergenceStudy

REPEATS = 3


def steps_per_cpu_second(take_steps: Callable[[], int]) -> float:
    rates = []
    for _ in range(REPEATS):
        began = time.process_time()
        steps = take_steps()
        rates.append(steps / (time.process_time() - began))
    return float(np.median(rates))


def compiled_rate(study: ConvergenceStudy) -> float:
    """Of the whole learner, the updates of its policies included."""
    learner = study.make_learner(study.make_levels(study.hierarchy.solve()))
    learner.learn_until(1)

    def take_steps() -> int:
        before = learner.steps
        learner.learn_until(before + 50_000_000)
        return learner.steps - before

    return steps_per_cpu_second(take_steps)


def python_loop(problem: Problem, steps: int, on_lists: bool) -> int:
    """Two levels of Q-learning as one would write them by hand, with tables as lists or as NumPy arrays."""
    table = np.ndarray.tolist if on_lists else np.asarray
    states, actions, _ = problem.successors.shape
    goals, gamma, high_gamma, epsilon = len(problem.goal_names), 0.9, 0.89, 0.05
    successors, rewards = table(problem.successors), table(problem.rewards)
    cumulative = table(problem.probabilities.cumsum(axis=2))
    low, low_visits = map(table, np.zeros((2, goals, states, actions)))
    high, high_visits = map(table, np.zeros((2, states, goals)))
    rng, taken = random.Random(0), 0
    while taken < steps:
        start, goal = rng.randrange(states), rng.randrange(goals)
        x, total, q, visits = start, 0.0, low[goal], low_visits[goal]
        while True:
            a = rng.randrange(actions) if rng.random() < epsilon else max(range(actions), key=q[x].__getitem__)
            k = bisect(cumulative[x][a], rng.random())
            y = successors[x][a][k]
            visits[x][a] += 1
            q[x][a] += visits[x][a] ** -0.75 * (rewards[goal][x][a][k] + gamma * max(q[y]) - q[x][a])
            total += rewards[-1][x][a][k]
            taken += 1
            if rng.random() >= gamma:
                break
            x = y
        high_visits[start][goal] += 1
        error = total + high_gamma * max(high[x]) - high[start][goal]
        high[start][goal] += high_visits[start][goal] ** -0.75 * error
    return taken


def whole_command(*overrides: str) -> str:
    """Runs `fun tabular` in a new process, with nothing compiled yet."""
    with tempfile.TemporaryDirectory() as folder:
        began = time.perf_counter()
        with subprocess.Popen(
            [sys.executable, "-m", "fun", "tabular", *overrides],
            cwd=folder,
            env=os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_CACHE_DIR": folder},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            _, _, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - began
            if not json.loads(process.communicate()[0])["passed"]:
                raise SystemExit(f"A claim failed in: fun tabular {' '.join(overrides)}")
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return f"{seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), {megabytes:.0f} MB"


def u_shaped_map(side: int) -> str:
    rows = ["." * side] * side
    rows[side // 2] = ("#" * (side * 5 // 7)).ljust(side, ".")
    rows[-1] = "G".ljust(side, ".")
    return "\n".join(rows)


def main() -> None:
    print("| What | Measured |\n| --- | --- |")
    print(f"| `fun tabular`, compiling included | {whole_command()} |")
    with tempfile.TemporaryDirectory() as folder:
        for side in (70, MAX_SIDE):
            path = Path(folder, "map.txt")
            path.write_text(u_shaped_map(side))
            print(f"| Solving a {side}x{side} map (`steps=0`) | {whole_command(f'map={path}', 'steps=0')} |")
    study = ConvergenceStudy(load_config("tabular"))
    rate = compiled_rate(study)
    print(f"| Learning, two levels | {rate / 1e6:.0f}M steps/s |")
    three_levels = compiled_rate(ConvergenceStudy(load_config("tabular", ["levels=3"])))
    print(f"| Learning, three levels | {three_levels / 1e6:.0f}M steps/s |")
    for name, on_lists in (("NumPy arrays", False), ("lists", True)):
        plain = steps_per_cpu_second(lambda lists=on_lists: python_loop(study.problem, 500_000, lists))
        print(f"| Plain Python, on {name} | {plain / 1e6:.2f}M steps/s, {rate / plain:.0f}x slower |")


if __name__ == "__main__":
    main()
