"""The synchronous trainer. Knows rollouts, optimizers and devices, and nothing about goals."""

from fun.training.callbacks import Callback, Update

__all__ = ["Callback", "Update"]
