"""Any Gymnasium env."""

from fun.envs.gym.source import Gym

__all__ = ["Gym"]
