"""The types and limits of `fun train`'s settings. Their meanings and defaults are in configs/."""

from abc import abstractmethod
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fun.envs.games import rom_name
from fun.schema import (
    AnyCase,
    Count,
    Device,
    Folder,
    Fraction,
    NonNegative,
    Positive,
    Precision,
    Seed,
    Settings,
)

Width = Annotated[int, Field(ge=1, le=8192)]
Horizon = Annotated[int, Field(ge=1, le=1000)]
PerManager = Annotated[
    list[Horizon],
    Field(min_length=1, max_length=8),
    BeforeValidator(lambda given: given if isinstance(given, list) else [given]),
]
Size = Annotated[int, Field(ge=1, le=1_000_000)]
Pixels = Annotated[int, Field(ge=20, le=420)]


class EnvConfig(Settings):
    name: str
    num_envs: Annotated[int, Field(ge=1, le=65_536)]
    groups: Count
    clip_rewards: bool

    def parameters(self) -> dict[str, Any]:
        """The settings of this kind of env alone."""
        return self.model_dump(exclude=set(EnvConfig.model_fields))

    def protocol(self) -> dict[str, Any]:
        """What must be equal for two scores to be comparable."""
        return {"name": self.name, **self.parameters()}

    @property
    def label(self) -> str:
        return self.name

    def bytes_per_env(self) -> int:
        """As far as it is known."""
        return 0


class AtariConfig(EnvConfig):
    name: Literal["atari"]
    game: Annotated[str, AfterValidator(rom_name)]
    colour: bool
    height: Pixels
    width: Pixels
    frame_stack: Annotated[int, Field(ge=1, le=64)]
    frame_skip: Annotated[int, Field(ge=1, le=1000)]
    noop_max: Annotated[int, Field(ge=0, le=1000)]
    sticky_actions: Fraction
    max_frames: Annotated[int, Field(ge=1, lt=2**31)]

    @property
    def label(self) -> str:
        return self.game

    def bytes_per_env(self) -> int:
        return 1_000_000


class GymConfig(EnvConfig):
    name: Literal["gym"]
    id: str
    kwargs: dict[str, Any]
    subprocesses: bool

    def protocol(self) -> dict[str, Any]:
        return {"name": self.name, "id": self.id, "kwargs": self.kwargs}

    @property
    def label(self) -> str:
        return self.id

    def bytes_per_env(self) -> int:
        return 40_000_000 if self.subprocesses else 0


class CompassConfig(EnvConfig):
    name: Literal["compass"]
    radius: Size
    time_limit: Size


class CorridorConfig(EnvConfig):
    name: Literal["t_maze", "non_match"]
    length: Size
    min_length: Size | None
    trials: Size

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_length and self.min_length > self.length:
            raise ValueError(f"min_length={self.min_length} is more than length={self.length}")
        return self


class WaterMazeConfig(EnvConfig):
    name: Literal["water_maze"]
    size: Annotated[int, Field(ge=2, le=1000)]
    trials: Size


class AgentConfig(Settings):
    name: str
    width: Width
    forget_bias: float
    pool_inputs: bool
    previous_action: bool
    previous_reward: bool
    normalise_observations: bool
    layer_norm: bool
    normalise_advantages: bool
    discount: Fraction
    gae_lambda: Fraction
    entropy_weight: NonNegative
    value_weight: NonNegative

    @abstractmethod
    def floats_per_step(self) -> int:
        """Roughly what backpropagation keeps per step and env, beyond the perception."""


class FlatConfig(AgentConfig):
    name: Literal["lstm", "dlstm"]
    hidden: Width | None
    dilation: Horizon

    def floats_per_step(self) -> int:
        return 40 * max(self.width, self.hidden or 0)


class OptionCriticConfig(FlatConfig):
    name: Literal["option_critic"]  # type: ignore[assignment]
    options: Annotated[int, Field(ge=1, le=1024)]
    option_epsilon: Fraction
    termination_margin: NonNegative


class FeudalConfig(AgentConfig):
    name: Literal["fun"]
    horizons: PerManager
    dilations: PerManager | None
    embedding: Width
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

    def floats_per_step(self) -> int:
        # The gradient of a Manager's pooling holds a whole window for each step.
        pooled = 3 * sum(self.dilations or self.horizons) * self.pool_inputs
        return self.width * (20 + pooled + sum(30 + 2 * horizon for horizon in self.horizons))


class TrainConfig(Settings):
    env: Annotated[
        AtariConfig | GymConfig | CompassConfig | CorridorConfig | WaterMazeConfig,
        Field(discriminator="name"),
    ]
    agent: Annotated[FeudalConfig | FlatConfig | OptionCriticConfig, Field(discriminator="name")]
    preset: str | None
    run_dir: Folder | None
    init_from: Folder | None
    steps: Annotated[int, Field(ge=1, le=10**13)]
    seed: Seed

    rollout: Annotated[int, Field(ge=1, le=100_000)]
    optimizer: Annotated[Literal["muon", "adam", "rmsprop"], AnyCase]
    lr: Positive
    lr_final_fraction: Fraction
    max_grad_norm: Positive
    normalise_rewards: bool

    device: Device
    precision: Precision
    cuda_graphs: bool
    threads: Annotated[int, Field(ge=1, le=1024)] | None

    log_every: Count
    checkpoint_seconds: NonNegative
    keep_checkpoints: Annotated[int, Field(ge=2)]
    eval_every: Count | None
    eval_episodes: Size
    clip_every: Count | None

    @property
    def batch_steps(self) -> int:
        """The steps in one update, over all envs and ranks."""
        return self.rollout * self.env.num_envs


def flattened(settings: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested settings by the dotted keys that users type."""
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        flat |= flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else {f"{prefix}{name}": value}
    return flat
