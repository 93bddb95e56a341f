"""Registers the built-in tasks with Gymnasium."""

import gymnasium as gym

gym.register("fun/WindyMaze-v0", "fun.envs.windy_maze:WindyMaze", max_episode_steps=100)
