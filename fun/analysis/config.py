"""The types and limits of the analysis commands' settings. Their meanings and defaults are in configs/."""

from typing import Annotated, Literal

from pydantic import Field

from fun.schema import AnyCase, Count, Device, Folder, Precision, Seed, Settings


class EvalConfig(Settings):
    run: Folder
    checkpoint: str
    episodes: Annotated[int, Field(ge=1, le=1_000_000)]
    goals: Annotated[Literal["own", "swapped", "random", "zero"], AnyCase]
    greedy: bool
    max_steps: Count
    num_envs: Annotated[int, Field(ge=1, le=4096)]
    seed: Seed
    device: Device
    precision: Precision
