"""The types and limits of `fun report`'s settings. Their meanings and defaults are in configs/report.yaml."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from fun.settings.schema import Folder, Settings


def _listed(given: Any) -> Any:
    return given if isinstance(given, list) else [given]


Names = Annotated[list[Folder], Field(min_length=1), BeforeValidator(_listed)]


class ReportConfig(Settings):
    runs: Names
    out: Folder
    group_by: Names | None
    window: Annotated[int, Field(ge=1, le=1_000_000)]
