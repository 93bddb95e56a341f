"""The settings of `fun tabular`. configs/tabular.yaml holds their defaults and says what each one does."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from fun.settings.schema import AnyCase, Fraction, Positive, Seed, Settings

Discount = Annotated[float, Field(gt=0, lt=1)]
Share = Annotated[float, Field(gt=0, le=1)]
Temperature = Annotated[float, Field(ge=1e-9)]


class RandomConfig(Settings):
    states: Annotated[int, Field(ge=1, le=500)]
    actions: Annotated[int, Field(ge=1, le=16)]
    outcomes: Annotated[int, Field(ge=1, le=16)]
    goals: Annotated[int, Field(ge=1, le=16)]


class DayanHintonConfig(Settings):
    runs: Annotated[int, Field(ge=2, le=1000)]
    episodes: Annotated[int, Field(ge=2, le=20_000)]
    patience: Annotated[int, Field(ge=1, le=1000)]
    step_size: Share
    temperature: Temperature


class TabularConfig(Settings):
    run_dir: str | None
    seed: Seed
    study: Annotated[Literal["convergence", "dayan_hinton"], AnyCase]

    problem: Annotated[str, AnyCase]
    map: str | None
    random: RandomConfig

    levels: Annotated[int, Field(ge=2, le=5)]
    gamma: Discount
    high_gamma: Discount | None
    reward_sum: Annotated[Literal["plain", "discounted"], AnyCase]

    low: Annotated[Literal["q_learning", "sarsa", "actor_critic", "frozen", "swinging"], AnyCase]
    high: Annotated[Literal["q_learning", "td0"], AnyCase]
    steps: Annotated[int, Field(ge=0, le=10**13)] | None
    step_size: Share
    step_decay: Fraction
    exploration: Annotated[Literal["boltzmann", "epsilon_greedy"], AnyCase]
    temperature: Temperature
    temperature_decay: Fraction
    epsilon_decay: Fraction
    restart: Share
    tolerance: Positive

    dayan_hinton: DayanHintonConfig

    @model_validator(mode="after")
    def _only_mazes_have_maps(self) -> Self:
        if self.problem != "maze" and (self.map is not None or self.study == "dayan_hinton"):
            raise ValueError(f"map= and study=dayan_hinton need problem=maze, not {self.problem}")
        return self
