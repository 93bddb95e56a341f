"""The settings that a job runs with."""

from pathlib import Path
from typing import Any

from fun.settings.request import Request
from fun.training.config import TrainConfig
from fun.training.resume import resumed_config
from fun.training.transfer import inherited_config, load_source


def resolve(request: Request, stored: dict[str, Any] | None) -> TrainConfig:
    """`stored` has the settings of the run in `request.run_dir`, if there is one."""
    config, given = request
    if stored:
        return resumed_config(Path(config.run_dir).expanduser(), stored, config, given)
    return inherited_config(load_source(config).config, config, given) if config.init_from else config
