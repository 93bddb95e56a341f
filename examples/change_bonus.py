"""A flat agent with a bonus, as a second stream of rewards: it is paid for changing its LSTM's output.

fun train env=compass agent._target_=examples.change_bonus.ChangeBonus +agent.bonus=0.02
"""

from typing import Any

from torch import Tensor, nn

from fun.agents import FlatAgent, Metrics, Rollout, Stream
from fun.envs import Spaces


class ChangeBonus(FlatAgent):
    class Config(FlatAgent.Config):
        bonus: float = 0.01

    def __init__(self, config: Config, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        self.change_critic = nn.Linear(self.lstm.size, 1)

    def values(self, outputs: Any) -> dict[str, Tensor]:
        return super().values(outputs) | {"change": self.change_critic(outputs.hidden).squeeze(-1)}

    def streams(self, rollout: Rollout, now: Any, then: Any, metrics: Metrics) -> list[Stream]:
        changed = (then.hidden - now.hidden).abs().mean(-1)
        metrics["bonus/change"] = changed.mean()
        return [*super().streams(rollout, now, then, metrics), Stream("change", self.config.bonus * changed, 0.9)]
