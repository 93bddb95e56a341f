"""FuN with one more term in its loss, which keeps a goal close to the one before.

fun train env=compass agent._target_=examples.smooth_goals.SmoothGoals +agent.smoothness=0.1
"""

from typing import Any

from torch import Tensor

from fun.agents import FeudalAgent, Metrics, Rollout, Targets


class SmoothGoals(FeudalAgent):
    class Config(FeudalAgent.Config):
        smoothness: float = 0.05

    def loss(self, rollout: Rollout, outputs: Any, targets: Targets) -> tuple[Tensor, Metrics]:
        loss, metrics = super().loss(rollout, outputs, targets)
        goals = outputs.managers[0].intent  # [steps, envs, width], each of length 1
        same_episode = ~rollout.ended[:-1]
        metrics["loss/turning"] = turning = ((1 - (goals[1:] * goals[:-1]).sum(-1)) * same_episode).mean()
        return loss + self.config.smoothness * turning, metrics
