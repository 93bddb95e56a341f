"""FuN's settings. Their meanings and defaults are in configs/agent/fun.yaml."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from fun.agents.config import AgentConfig, Horizon, Width
from fun.settings.schema import AnyCase, Fraction, NonNegative

PerManager = Annotated[
    list[Horizon],
    Field(min_length=1, max_length=8),
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
]


class FeudalConfig(AgentConfig):
    horizons: PerManager
    dilations: PerManager | None
    embedding: Width
    goal_bias: bool = False
    latent: Annotated[Literal["linear", "paper"], AnyCase]
    manager_discount: Fraction
    alpha: NonNegative
    task_reward: bool
    contrastive_reward: bool
    control_weight: NonNegative
    follow_weight: NonNegative
    spare_own_policy: bool
    optimism: NonNegative
    goal_epsilon: Fraction
    goal_rule: Annotated[Literal["transition", "gaussian", "worker"], AnyCase]
    absolute_goals: bool
    normalise_goal_sum: bool

    @model_validator(mode="before")
    @classmethod
    def _latent_of_a_run_that_names_none(cls, values: dict[str, Any]) -> dict[str, Any]:
        return {"latent": "linear" if values.get("control_weight") else "paper", **values}

    @model_validator(mode="after")
    def _one_dilation_each(self) -> Self:
        if self.dilations and len(self.dilations) != len(self.horizons):
            raise ValueError(f"dilations={self.dilations} needs one entry for each of horizons={self.horizons}")
        return self

    @model_validator(mode="after")
    def _following_needs_control(self) -> Self:
        if self.follow_weight and not self.control_weight:
            raise ValueError("follow_weight needs the actions' effects, which control_weight=0 does not learn")
        return self

    @property
    def envs_together(self) -> int:
        return 2  # neighbours lend each other their goals

    def check_rollout(self, rollout: int) -> None:
        if (horizon := max(self.horizons)) > rollout:
            raise ValueError(
                f"agent.horizons has {horizon}, and no goal would meet that horizon within rollout={rollout}. "
                f"Raise rollout to at least {horizon}, or lower the horizon"
            )

    def floats_per_step(self) -> int:
        # The gradient of a Manager's pooling holds a whole window for each step.
        pooled = 3 * sum(self.dilations or self.horizons) * self.pool_inputs
        return self.width * (20 + pooled + sum(30 + 2 * horizon for horizon in self.horizons))
