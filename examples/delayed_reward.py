"""A wrapper that holds rewards back, which makes credit harder to assign.

fun train env=gym env.id=CartPole-v1 'env.wrappers=[{_target_:examples.delayed_reward.DelayedReward,every:20}]'
"""

from typing import Any

import gymnasium as gym


class DelayedReward(gym.Wrapper):
    """Pays what was earned every so many steps, and at the episode's end."""

    def __init__(self, env: gym.Env, every: int = 10) -> None:
        super().__init__(env)
        self.every = every

    def reset(self, **options: Any) -> tuple[Any, dict]:
        self.owed, self.steps, self.payments = 0.0, 0, 0
        return self.env.reset(**options)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        self.owed, self.steps, paid = self.owed + float(reward), self.steps + 1, 0.0
        if terminated or truncated or self.steps % self.every == 0:
            paid, self.owed, self.payments = self.owed, 0.0, self.payments + 1
        # The numbers in an episode's last info are logged.
        return observation, paid, terminated, truncated, info | {"payments": self.payments}
