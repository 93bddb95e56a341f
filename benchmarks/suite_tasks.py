"""The third-party suite: its envs, and what each system gets on them."""

import math
from typing import NamedTuple

from benchmarks.systems import ROOT

RESULTS = ROOT / "benchmarks/suite_results"
PEER = "ppo"
SYSTEMS = {"fun": "FuN", "lstm": "Our LSTM", PEER: "Stable-Baselines3 PPO"}
SEEDS = [1, 2, 3]
PEER_SECONDS = {"control": 150, "grids": 100, "memory": 100}  # RL Zoo's budgets for control fit into the first
TICK = 0.5  # seconds between the points of a stored curve


class Task(NamedTuple):
    id: str
    preset: str  # ours
    recipe: str  # the peer's, in peers/sb3_suite.py
    seconds: int = 50  # ours
    chance: float = -math.inf  # a final score up to this needs no learning

    @property
    def settings(self) -> list[str]:
        module, _, name = self.id.rpartition(":")
        env = ["env=envpool", f"env.id={name}"] if module == "minigrid" else ["env=gym", f"env.id={self.id}"]
        return [*env, f"experiment={self.preset}"]


TASKS = {
    "CartPole": Task("CartPole-v1", "control", "cart_pole", seconds=20),
    "Acrobot": Task("Acrobot-v1", "control", "acrobot"),
    "LunarLander": Task("LunarLander-v3", "control", "lunar_lander"),
    "Pendulum": Task("Pendulum-v1", "control", "pendulum", seconds=30),
    "PointMaze": Task("gymnasium_robotics:PointMaze_UMaze-v3", "control", "maze"),
    "DoorKey": Task("minigrid:MiniGrid-DoorKey-8x8-v0", "grids", "grid", chance=0.1),
    "KeyCorridor": Task("minigrid:MiniGrid-KeyCorridorS3R2-v0", "grids", "grid", chance=0.1),
    "Memory": Task("minigrid:MiniGrid-MemoryS7-v0", "grids", "memory", chance=0.55),
    "RepeatPrevious": Task("popgym:popgym-RepeatPreviousEasy-v0", "memory", "memory", chance=-0.45),
    "CountRecall": Task("popgym:popgym-CountRecallEasy-v0", "memory", "memory", chance=-0.9),
}
