"""The five sparse tasks, and what each agent gets on them."""

from pathlib import Path
from typing import NamedTuple

from benchmarks.systems import ROOT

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
    settings = ["experiment=explore", f"env.game={game}", "env.sticky_actions=0.25", "env.groups=1"]
    return Task(settings, steps, seeds, ["env.max_frames=108000", "episodes=10"], 16)


def grid(env: str, env_id: str, steps: int) -> Task:
    settings = ["experiment=[explore,grids]", f"env={env}", f"env.id={env_id}"]
    return Task(settings, steps, dict.fromkeys(AGENTS, 5), ["episodes=100"], 100)


TASKS = {
    "Montezuma": atari("montezuma_revenge", 5_000_000, fun=3, lstm=1),
    "Frostbite": atari("frostbite", 1_500_000, fun=1, lstm=1),
    "KeyCorridorS3R3": grid("envpool", "MiniGrid-KeyCorridorS3R3-v0", 500_000),
    "MultiRoom-N4-S5": grid("gym", "minigrid:MiniGrid-MultiRoom-N4-S5-v0", 200_000),
    "MemoryS13": grid("envpool", "MiniGrid-MemoryS13-v0", 500_000),
}


def runs_of(name: str, agent: str) -> dict[int, Path]:
    """Each seed's stored result."""
    return {seed: RESULTS / name / f"{agent}_{seed}.json" for seed in range(1, TASKS[name].seeds[agent] + 1)}
