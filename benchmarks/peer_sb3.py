"""Times Stable-Baselines3's A2C with RL Zoo's Atari settings. Runs in the peers' environment, without fun."""

import json
import sys
import time

import ale_py
import gymnasium
from stable_baselines3 import A2C, __version__
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.vec_env import VecFrameStack


def main(game: str, steps: int) -> None:
    gymnasium.register_envs(ale_py)
    env_id = f"{game.title().replace('_', '')}NoFrameskip-v4"
    model = A2C(
        "CnnPolicy",
        VecFrameStack(make_atari_env(env_id, n_envs=16, seed=0), n_stack=4),
        ent_coef=0.01,
        vf_coef=0.25,
        policy_kwargs={"optimizer_class": RMSpropTFLike, "optimizer_kwargs": {"eps": 1e-5}},
    )
    model.learn(400)  # the first reset and the first updates are start-up
    started = time.monotonic()
    model.learn(steps, reset_num_timesteps=False)
    speed = (model.num_timesteps - 400) / (time.monotonic() - started)
    print(json.dumps({"steps_per_second": speed, "version": __version__}))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
