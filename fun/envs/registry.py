"""Registers the built-in tasks with Gymnasium."""

import gymnasium as gym

gym.register("fun/WindyMaze-v0", "fun.envs.windy_maze:WindyMaze", max_episode_steps=100)
for _task in ("compass", "t_maze", "non_match", "water_maze"):
    gym.register(f"fun/{_task.title().replace('_', '')}-v0", "fun.envs.tasks.sources:TaskEnv", kwargs={"task": _task})
