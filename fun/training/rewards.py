"""Brings rewards of any unit to the size that the critics learn best."""

import torch
from torch import Tensor, nn

from fun.agents import Rollout
from fun.nets.moments import RunningMoments
from fun.training.config import TrainConfig

MEMORY = 100  # updates, for the statistics that follow the present policy
TINY = 1e-150


class RewardScale(nn.Module):
    """Its statistics include the rollout that they scale, or the very first reward would arrive in the env's unit."""

    def __init__(self, config: TrainConfig) -> None:
        super().__init__()
        self.config = config
        self.returns = RunningMoments()
        # Of the reward, its size, and the share of a value that a step loses to the discount or to death.
        self.rewards = RunningMoments((3,), MEMORY)

    def observe(self, rollout: Rollout, past_return: Tensor) -> None:
        leak = 1 - self.config.agent.discount * ~rollout.died
        self.returns.observe(past_return)
        self.rewards.observe(torch.stack([rollout.reward, rollout.reward.abs(), leak], -1))

    def factor_and_offset(self) -> tuple[Tensor, Tensor]:
        """What multiplies the rewards, and the part of the task's values that the critics need not learn."""
        if not self.config.normalise_rewards:
            return torch.ones_like(self.returns.mean), torch.zeros_like(self.returns.mean)
        (mean, size, leak), (square, _, _) = self.rewards.moments
        # The size of the rewards that are not 0. Unlike a maximum, it can be averaged between processes.
        unit = self.config.reward_unit or square / size.clamp_min(TINY)
        # Never less than one reward: a rare one has a small deviation, and the critic's loss would drown the policy's.
        scale = self.returns.variance.double().sqrt().clamp_min(unit)
        factor = torch.where(scale > 0, 1 / scale, 1)
        if self.config.mean_value is None:
            return factor.float(), torch.zeros_like(factor).float()
        # mean / leak is the constant value whose TD errors add up to zero. With no discount, it needs an episode's end.
        return factor.float(), torch.where(leak > 0, factor * mean / leak - self.config.mean_value, 0).float()
