"""Trains Stable-Baselines3's PPO on one env of the third-party suite. Runs in the peer's environment, without fun.

The settings and budgets are RL Zoo 2.9's (hyperparams/ppo.yml). Where it has no entry for an env, MiniGrid gets those
of its KeyCorridor, and the maze the library's defaults. The memory tasks get the network of its recurrent CartPole
(ppo_lstm.yml), with the best of three settings that were tried on RepeatPreviousEasy.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import torch
from gymnasium.wrappers import FlattenObservation
from sb3_contrib import RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize


class Recipe(NamedTuple):
    algorithm: Callable[..., Any]
    envs: int
    steps: int
    normalise: bool


ppo = partial(PPO, "MlpPolicy")
SMALL_LSTM = {"ortho_init": False, "activation_fn": torch.nn.ReLU, "lstm_hidden_size": 64, "net_arch": [64]}
GRID = {"n_steps": 128, "batch_size": 64, "n_epochs": 10, "learning_rate": 2.5e-4}
CART_POLE = {"n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20}
RECURRENT = CART_POLE | {"n_epochs": 4, "learning_rate": 3e-3, "gae_lambda": 0.3, "ent_coef": 0.01}
FALLING = {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left}
RECIPES = {
    "cart_pole": Recipe(partial(ppo, **CART_POLE, **FALLING), 8, 100_000, False),
    "acrobot": Recipe(partial(ppo, n_steps=256, gae_lambda=0.94, n_epochs=4), 16, 1_000_000, True),
    "lunar_lander": Recipe(
        partial(ppo, n_steps=1024, gae_lambda=0.98, gamma=0.999, n_epochs=4, ent_coef=0.01), 16, 1_000_000, False
    ),
    "pendulum": Recipe(
        partial(ppo, n_steps=1024, gamma=0.9, learning_rate=1e-3, use_sde=True, sde_sample_freq=4), 4, 100_000, False
    ),
    "grid": Recipe(partial(ppo, **GRID), 8, 500_000, True),
    "memory": Recipe(partial(RecurrentPPO, "MlpLstmPolicy", **RECURRENT, policy_kwargs=SMALL_LSTM), 16, 10**6, True),
    "maze": Recipe(ppo, 8, 500_000, True),
}


def make_env(name: str) -> gymnasium.Env:
    env = gymnasium.make(name)
    if name.startswith("minigrid:"):
        from minigrid.wrappers import FlatObsWrapper

        return FlatObsWrapper(env)
    return env if isinstance(env.observation_space, gymnasium.spaces.Box) else FlattenObservation(env)


class Recorder(BaseCallback):
    def __init__(self, file: Any, seconds: float) -> None:
        super().__init__()
        self.file, self.seconds = file, seconds
        print("step,seconds,return", file=file)

    def _on_step(self) -> bool:
        for info in self.locals["infos"]:
            if "episode" in info:
                print(f"{self.num_timesteps},{time.process_time():.2f},{info['episode']['r']:.5g}", file=self.file)
        return time.process_time() < self.seconds


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("recipe", choices=RECIPES)
    parser.add_argument("env")
    parser.add_argument("episodes", type=Path)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--seconds", type=float, required=True)
    options = parser.parse_args()
    torch.set_num_threads(1)
    recipe = RECIPES[options.recipe]
    envs = make_vec_env(partial(make_env, options.env), recipe.envs, options.seed)
    model = recipe.algorithm(VecNormalize(envs) if recipe.normalise else envs, seed=options.seed, device="cpu")
    with options.episodes.open("w") as file:
        model.learn(recipe.steps, Recorder(file, options.seconds))


if __name__ == "__main__":
    main()
