"""Compares all agents and ablations on the built-in tasks. Run it again to go on where it stopped."""

import argparse
import shutil
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from joblib import Parallel, delayed

from fun.acting.episodes import first_episodes, play_episodes
from fun.acting.player import Player
from fun.analysis import evaluate
from fun.analysis.report import command as report
from fun.analysis.trained import load_trained
from fun.envs.windy_maze import WindyMaze
from fun.settings.compose import load_config
from fun.settings.request import Request
from fun.training.run import train

AGENTS = ["agent=fun", "agent=lstm", "agent=dlstm", "agent=option_critic"]
EXPERIMENTS = "published_losses non_feudal gaussian_goals absolute_goals pure_feudal no_dilation horizon_1 three_levels"
VARIANTS = [*AGENTS, *(f"experiment={name}" for name in EXPERIMENTS.split())]
GAMES = 500

Measure = Callable[[Path], dict[str, float | None]]


def evaluation(run: Path, goals: str) -> dict:
    settings = [f"run={run}", f"goals={goals}", f"episodes={GAMES}", f"num_envs={GAMES}", "device=cpu"]
    return evaluate.run(load_config("eval", settings))


def score_and_reliance(run: Path) -> dict[str, float | None]:
    if load_trained(run).config.agent.name != "fun":
        return {"score": evaluation(run, "own")["return_mean"]}
    result = evaluation(run, "swapped")
    return {"score": result["return_own_goals"], "reliance": result["goal_reliance"], "obedience": result["obedience"]}


def steps_to_success(run: Path) -> dict[str, float | None]:
    """When 95 of the last 100 games were first won."""
    steps, scores = np.loadtxt(run / "episodes.csv", delimiter=",", skiprows=1, usecols=(0, 2), unpack=True)
    reached = np.flatnonzero(np.convolve(scores, np.ones(100), "valid") >= 95)
    return {"thousand steps to 0.95": steps[reached[0] + 99] / 1000 if len(reached) else None}


def goes_where_sent(run: Path) -> dict[str, float | None]:
    """Records each env's goal at its fifth step, then holds it for a whole game under another cue."""
    agent, config, _ = load_trained(run)
    if config.agent.name != "fun":
        return {}
    player = Player(agent, config.env.make(GAMES), GAMES, clip_rewards=False)

    def play(seed: int) -> tuple[np.ndarray, np.ndarray, torch.Tensor]:
        """Each game's cue, the wall that it ended at (-1 for none), and the goals at the fifth step."""
        walls = np.full(GAMES, -1)
        for t, moment in enumerate(first_episodes(player, [seed], greedy=False, max_steps=1000)):
            if t == 4:
                cues, goals = moment.step.observation[:, 2:].argmax(1), moment.outputs.managers[0].goal
            walls = np.where(moment.playing & moment.step.terminated, player.action, walls)
        return cues, walls, goals

    _, recorded_walls, recorded_goals = play(0)
    player.forward = partial(agent, steer=lambda _: recorded_goals)
    cues, walls, _ = play(1)
    tested = (recorded_walls >= 0) & (cues != recorded_walls)
    return {"goes where sent": (walls == recorded_walls)[tested].mean() if tested.any() else None}


def later_trials(run: Path) -> dict[str, float | None]:
    """In corridors of the full length. The first trial is a guess, worth a half."""
    agent, config, _ = load_trained(run)
    longest = config.env.model_copy(update={"min_length": None})
    player = Player(agent, longest.make(GAMES), GAMES, clip_rewards=False)
    scores = play_episodes(player, GAMES, seed=0, greedy=False, max_steps=10_000)
    return {"success after the first trial": (scores.returns.mean() - 0.5) / (longest.trials - 1)}


def share_of_optimum(run: Path) -> dict[str, float | None]:
    agent, config, _ = load_trained(run)
    discount, steps, maze = config.agent.discount, 700, WindyMaze()  # 0.99 ** 700 is under 0.001
    endless = config.env.model_copy(update={"kwargs": {"max_episode_steps": steps}})
    player = Player(agent, endless.make(GAMES), GAMES, clip_rewards=False)
    moments = first_episodes(player, [0], greedy=False, max_steps=steps)
    earned = sum(discount**t * moment.step.reward.mean() for t, moment in enumerate(moments))
    return {"discounted return / optimum": earned / maze.optimal_return(steps, discount)}


class Study(NamedTuple):
    settings: str
    variants: list[str]
    seeds: int
    measures: list[Measure]
    continues: str | None = None  # the study whose runs this one copies and trains further


COMPASS = [score_and_reliance, steps_to_success, goes_where_sent]
LONG_CORRIDOR = (
    "env=t_maze env.num_envs=32 rollout=120 agent.forget_bias=3 agent.discount=0.95 agent.entropy_weight=0.01 "
    "lr_final_fraction=0.05 steps=3.5e6"
)
RIVALS = ["agent.manager_discount=0.97 agent.follow_weight=0.03", "agent=lstm"]
CORRIDOR_80 = Study(f"{LONG_CORRIDOR} env.length=80", RIVALS, 5, [later_trials, score_and_reliance])
STUDIES = {
    "compass": Study("env=compass steps=1.2e5", VARIANTS, 5, COMPASS),
    "alpha": Study("env=compass steps=1.2e5", [f"agent.alpha={alpha}" for alpha in (0, 0.1, 0.5)], 5, COMPASS),
    "additions": Study("env=compass steps=1.2e5", ["agent.follow_weight=0", "agent.optimism=0"], 5, COMPASS),
    "t_maze": Study("env=t_maze steps=2e5", VARIANTS, 2, [score_and_reliance]),
    "non_match": Study("env=non_match steps=2e5", VARIANTS, 2, [score_and_reliance]),
    "water_maze": Study("env=water_maze steps=2e5", VARIANTS, 2, [score_and_reliance]),
    "corridor_80": CORRIDOR_80,
    "corridor_80_longer": CORRIDOR_80._replace(settings=f"{CORRIDOR_80.settings} steps=5.5e6", continues="corridor_80"),
    "windy_maze": Study("env=windy_maze steps=1.5e6", AGENTS[:1], 3, [share_of_optimum]),
}


def job(folder: Path, study: Study, variant: str, seed: int) -> dict[str, float | None]:
    run = folder / f"{variant.replace(' ', ',')},seed={seed}"
    if study.continues and not run.exists():
        shutil.copytree(folder.with_name(study.continues) / run.name, run)
    overrides = [*study.settings.split(), *variant.split(), f"seed={seed}", f"run_dir={run}", "device=cpu", "threads=1"]
    train(Request(overrides))
    return {name: value for measure in study.measures for name, value in measure(run).items()}


def cell(values: list[float | None]) -> str:
    """The median, then every seed. A dash is a seed for which the measure is undefined or was never reached."""
    known = [value for value in values if value is not None]
    digits = 0 if known and max(known) > 10 else 2
    each = " ".join("–" if value is None else f"{value:.{digits}f}" for value in values)
    return f"**{np.median(known):.{digits}f}** ({each})" if 2 * len(known) > len(values) else f"({each})"


def table(name: str, study: Study, results: list[dict[str, float | None]]) -> Iterator[str]:
    columns = list({column: None for result in results for column in result})
    yield f"\n| {name} | {' | '.join(columns)} |\n|{' --- |' * (len(columns) + 1)}"
    for index, variant in enumerate(study.variants):
        seeds = results[index * study.seeds : (index + 1) * study.seeds]
        cells = [cell([seed[column] for seed in seeds]) if column in seeds[0] else "" for column in columns]
        yield f"| `{variant}` | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument("--folder", type=Path, default=Path("runs/hierarchy"))
    parser.add_argument("--jobs", type=int, default=-1, help="runs at once; by default one per core")
    options = parser.parse_args()
    for name in options.studies:
        study = STUDIES[name]
        results = Parallel(options.jobs)(
            delayed(job)(options.folder / name, study, variant, seed)
            for variant in study.variants
            for seed in range(1, study.seeds + 1)
        )
        print("\n".join(table(name, study, results)), flush=True)
        runs = options.folder / name
        report.run(load_config("report", [f"runs={runs}", f"out={runs}_report"]))


if __name__ == "__main__":
    main()
