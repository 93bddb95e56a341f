"""The types and limits of the analysis commands' settings. Their meanings and defaults are in configs/."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from fun.settings.schema import AnyCase, Count, Device, Folder, Precision, Seed, Settings

if TYPE_CHECKING:
    from fun.envs import EnvSource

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


def _only_settings(given: Any) -> Any:
    if not isinstance(given, dict | None):
        raise ValueError("the run says which env it is. Change one of its settings, as in env.sticky_actions=0.25")
    return given or {}


class Playing(OneRun):
    env: Annotated[dict[str, Any], BeforeValidator(_only_settings)]
    greedy: bool
    max_steps: Count | None
    seed: Seed
    device: Device
    precision: Precision

    def step_limit(self, env: EnvSource) -> int:
        return self.max_steps or env.longest_episode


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
    map_steps: Count
    held_goals: Annotated[int, Field(ge=1, le=32)]
    subgoals: Annotated[int, Field(ge=1, le=32)]
    lookahead: Annotated[int, Field(ge=1, le=10_000)]
    reliance_episodes: Episodes


class ExportConfig(OneRun):
    out: Annotated[str, _ending_in(".pt2", ".onnx")] | None
