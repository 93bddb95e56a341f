"""Trains with Stable-Baselines3, with RL Zoo's Atari settings. Runs in the peer's own environment, without fun."""

from functools import partial

import ale_py
import gymnasium
from record import Record
from sb3_contrib import RecurrentPPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.sb2_compat.rmsprop_tf_like import RMSpropTFLike
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from stable_baselines3.common.vec_env import VecFrameStack
from torch import Tensor, nn


class SmallCNN(BaseFeaturesExtractor):
    """fun's layers, over two of the peer's 84x84 frames."""

    def __init__(self, space: gymnasium.Space) -> None:
        super().__init__(space, 128)
        convolutions = [nn.Conv2d(2, 16, 8, 4), nn.ReLU(), nn.Conv2d(16, 32, 4, 2), nn.ReLU()]
        self.layers = nn.Sequential(*convolutions, nn.Flatten(), nn.Linear(32 * 9 * 9, 128), nn.ReLU())

    def forward(self, pixels: Tensor) -> Tensor:
        return self.layers(pixels)


RMSPROP = {"optimizer_class": RMSpropTFLike, "optimizer_kwargs": {"eps": 1e-5}}
SMALL = {"features_extractor_class": SmallCNN}
LSTM = {"enable_critic_lstm": False, "lstm_hidden_size": 128}
CLIPPED = {"n_steps": 128, "n_epochs": 4, "batch_size": 256, "learning_rate": 2.5e-4, "clip_range": 0.1}
# The algorithm, and its numbers of envs and of stacked frames.
PRESETS = {
    "a2c": (partial(A2C, "CnnPolicy", vf_coef=0.25, policy_kwargs=RMSPROP), 16, 4),
    "a2c_small": (partial(A2C, "CnnPolicy", vf_coef=0.25, policy_kwargs=RMSPROP | SMALL), 32, 2),
    "ppo": (partial(PPO, "CnnPolicy", **CLIPPED), 8, 4),
    "recurrent_ppo": (partial(RecurrentPPO, "CnnLstmPolicy", policy_kwargs=LSTM, **CLIPPED), 8, 4),
}


class Recorder(BaseCallback):
    def __init__(self, record: Record) -> None:
        super().__init__()
        self.record = record

    def _on_rollout_start(self) -> None:
        self.record.add_update(self.num_timesteps)

    def _on_step(self) -> bool:
        for info in self.locals["infos"]:
            if "episode" in info:
                self.record.add_game(self.num_timesteps, info["episode"]["r"])
        return not self.record.time_is_up


def main() -> None:
    record = Record(list(PRESETS))
    options, (algorithm, envs, frames) = record.options, PRESETS[record.options.preset]
    gymnasium.register_envs(ale_py)
    games = make_atari_env(f"{options.game.title().replace('_', '')}NoFrameskip-v4", envs, options.seed)
    model = algorithm(VecFrameStack(games, frames), ent_coef=0.01, seed=options.seed, device="cpu")
    model.learn(10**9, Recorder(record))
    record.finish()


if __name__ == "__main__":
    main()
