"""The types and limits of `fun train`'s settings. Their meanings and defaults are in configs/.

A default in a schema is for stored runs from before that setting: under it, they mean what they meant.
"""

from typing import Annotated, Literal

from pydantic import Field

from fun.agents import AGENTS, Agent, AgentConfig
from fun.envs import SOURCES, EnvSource
from fun.runs.loggers import LOGGERS, Logger
from fun.settings.parts import Plugin, part_of, plugin_of
from fun.settings.schema import (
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
    Size,
)
from fun.training.callbacks import Callback


class Algorithm(Settings):
    name: Annotated[Literal["a2c", "ppo"], AnyCase] = "a2c"
    passes: Annotated[int, Field(ge=1, le=1000)] = 1
    minibatches: Annotated[int, Field(ge=1, le=1024)] = 1
    clip_range: Positive | None = None


class TrainConfig(Settings):
    env: Annotated[EnvSource, *part_of(EnvSource, SOURCES)]
    agent: Annotated[AgentConfig, *part_of(Agent, AGENTS)]
    algorithm: Algorithm = Algorithm()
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

    loggers: list[Annotated[Plugin, *plugin_of(Logger, by_name=LOGGERS)]] = Field(
        ["tensorboard"], validate_default=True
    )  # type: ignore[assignment]
    callbacks: list[Annotated[Plugin, *plugin_of(Callback)]] = []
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
