"""The types and limits of `fun report`'s settings. Their meanings and defaults are in configs/report.yaml."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from fun.settings.schema import AnyCase, Folder, Settings


def _listed(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


def _pairs(given: Any) -> Any:
    """Hydra's grammar has no room in a dict's key for a name such as `fun, lr=0.5`, so a list is taken too."""
    return [f"{name}:{label}" for name, label in given.items()] if isinstance(given, dict) else _listed(given)


Names = Annotated[list[Folder], Field(min_length=1), BeforeValidator(_listed)]


class ReportConfig(Settings):
    runs: Names
    out: Folder
    metric: Annotated[str, Field(min_length=1)]
    x: Annotated[Literal["steps", "frames", "seconds"], AnyCase]
    group_by: Names | None
    window: Annotated[int, Field(ge=1, le=1_000_000)]
    labels: Annotated[list[str], BeforeValidator(_pairs)] | None
    aggregate: bool
    width: Annotated[float, Field(ge=2, le=30)] | None
