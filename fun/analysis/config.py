"""The types and limits of the analysis commands' settings. Their meanings and defaults are in configs/."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fun.settings.schema import AnyCase, Count, Device, Folder, Precision, Seed, Settings

Names = Annotated[
    list[Folder], Field(min_length=1), BeforeValidator(lambda given: given if isinstance(given, list) else [given])
]
Episodes = Annotated[int, Field(ge=1, le=1_000_000)]
Goals = Annotated[Literal["own", "swapped", "random", "zero"], AnyCase]


def _ending_in(*suffixes: str) -> Any:
    """It also keeps a command from writing over one of a run's own files."""

    def check(path: str) -> str:
        if Path(path).suffix.lower() not in suffixes:
            raise ValueError(f"it should end in {' or '.join(suffixes)}")
        return path

    return AfterValidator(check)


class OneRun(Settings):
    run: Folder
    checkpoint: str


class Playing(OneRun):
    greedy: bool
    max_steps: Count
    seed: Seed
    device: Device
    precision: Precision


class EvalConfig(Playing):
    episodes: Episodes
    goals: Goals
    num_envs: Annotated[int, Field(ge=1, le=4096)]


class VideoConfig(Playing):
    out: Annotated[str, _ending_in(".mp4", ".gif")] | None
    fps: Annotated[int, Field(ge=1, le=240)] | None


class InspectConfig(Playing):
    out: Annotated[str, _ending_in(".html")] | None
    episodes: Annotated[int, Field(ge=1, le=256)]
    held_goals: Annotated[int, Field(ge=1, le=32)]
    subgoals: Annotated[int, Field(ge=1, le=32)]
    lookahead: Annotated[int, Field(ge=1, le=10_000)]
    reliance_episodes: Episodes


class ExportConfig(OneRun):
    out: Annotated[str, _ending_in(".pt2", ".onnx")] | None


class ReportConfig(Settings):
    runs: Names
    out: Folder
    group_by: Names | None
    window: Episodes
