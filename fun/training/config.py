"""The types and limits of `fun train`'s settings. Their meanings and defaults are in configs/.

A default in a schema is for stored runs from before that setting: under it, they mean what they meant.
"""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fun.agents import AGENTS, Agent, AgentConfig
from fun.envs import SOURCES, EnvSource
from fun.runs.loggers import LOGGERS, Logger
from fun.settings.parts import Plugin, part_of, plugin_of
from fun.settings.schema import (
    Abbreviated,
    AnyCase,
    Count,
    Device,
    Folder,
    Fraction,
    Listed,
    NonNegative,
    Positive,
    Precision,
    Seed,
    Settings,
    Size,
)
from fun.settings.trees import by_key
from fun.settings.values import storable
from fun.training.callbacks import Callback


class Algorithm(Settings):
    name: Annotated[Literal["a2c", "ppo"], AnyCase] = "a2c"
    passes: Annotated[int, Field(ge=1, le=1000)] = 1
    minibatches: Annotated[int, Field(ge=1, le=1024)] = 1
    clip_range: Positive | None = None

    @model_validator(mode="after")
    def _a2c_is_one_plain_step(self) -> Self:
        if self.name == "a2c" and (self.passes, self.minibatches, self.clip_range) != (1, 1, None):
            raise ValueError("a2c has passes=1, minibatches=1 and clip_range=null. For others, type algorithm=ppo")
        return self


class Imitation(Settings):
    weight: NonNegative = 0
    memory: Annotated[int, Field(ge=1, le=10**9), Abbreviated] = 40_000
    lookahead: Annotated[int, Field(ge=1, le=100_000)] = 300
    replay_ratio: Annotated[float, Field(gt=0, le=100)] = 0.5


class TrainConfig(Settings):
    env: Annotated[EnvSource, *part_of(EnvSource, SOURCES)]
    agent: Annotated[AgentConfig, *part_of(Agent, AGENTS)]
    algorithm: Algorithm = Algorithm()
    imitation: Imitation = Imitation()
    preset: str | None
    run_dir: Folder | None
    init_from: Folder | None
    steps: Annotated[int, Field(ge=1, le=10**13), Abbreviated]
    seed: Seed

    rollout: Annotated[int, Field(ge=1, le=100_000)]
    optimizer: Annotated[Literal["muon", "adam", "rmsprop"], AnyCase]
    lr: Positive
    lr_final_fraction: Fraction
    full_step_advantage: Positive | None = None
    max_grad_norm: Positive
    normalise_rewards: bool
    reward_unit: Positive | None = 1.0
    mean_value: float | None = None
    hold_chance: Fraction = 0

    device: Device
    precision: Precision
    cuda_graphs: bool
    threads: Annotated[int, Field(ge=1, le=1024)] | None

    loggers: Annotated[
        list[Annotated[Plugin, *plugin_of(Logger, by_name=LOGGERS)]],
        Listed,
        Field(default_factory=lambda: ["tensorboard"], validate_default=True),
    ]
    callbacks: Annotated[list[Annotated[Plugin, *plugin_of(Callback)]], Listed, Field(default_factory=list)]
    log_every: Count
    checkpoint_seconds: NonNegative
    keep_checkpoints: Annotated[int, Field(ge=2)]
    eval_every: Count | None
    eval_episodes: Size
    clip_every: Count | None

    @model_validator(mode="after")
    def _equal_minibatches(self) -> Self:
        count, together = self.algorithm.minibatches, self.agent.envs_together
        if count > 1 and self.env.num_envs % (count * together):
            why = f", as this agent keeps {together} envs together" * (together > 1)
            raise ValueError(
                f"algorithm.minibatches={count} needs env.num_envs to be a multiple of {count * together}{why}, "
                f"and it is {self.env.num_envs}"
            )
        return self

    @model_validator(mode="after")
    def _fits_a_checkpoint(self) -> Self:
        """A user's own schema may have a field of any type."""
        for key, value in by_key(self.model_dump()).items():
            if repr(storable(value, key)) != repr(value):
                raise ValueError(
                    f"{key} is of type {type(value).__name__}, which a run cannot record. Use str or float"
                )
        return self

    @property
    def batch_steps(self) -> int:
        """The steps in one update, over all envs and ranks."""
        return self.rollout * self.env.num_envs
