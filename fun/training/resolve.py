"""The settings that a job runs with: those of a stored run or else the defaults, and on top what the user gave."""

from pathlib import Path

from fun.errors import UserError
from fun.runs.stored import numbered, read_run
from fun.settings.compose import check, import_given
from fun.settings.request import Request
from fun.settings.trees import Tree
from fun.training.config import TrainConfig
from fun.training.given import laid_on, read
from fun.training.resume import resumed_config
from fun.training.transfer import inherited_config, source_at


def resolve(request: Request, stored: Tree | None) -> TrainConfig:
    """`stored` has the settings of the run in `request.run_dir`, if there is one."""
    import_given(request.composed.given)
    if stored:
        return resumed_config(request, stored, Path(request.run_dir or ".").expanduser())
    if source := request.composed.settings.get("init_from"):
        config = inherited_config(request, source_at(str(source)).config)
    else:
        config = fresh_config(request)
    try:
        config.agent.check_rollout(config.rollout)
    except ValueError as error:
        raise UserError(f"{error}.") from None
    return config


def stored_settings(run_dir: str | None) -> Tree | None:
    """Of the run in this folder, for a look that takes no lock and changes nothing."""
    folder = Path(run_dir or "").expanduser()
    return read_run(folder).settings if run_dir and numbered(folder) else None


def fresh_config(request: Request) -> TrainConfig:
    composed = read(request)
    return check("train", laid_on(composed.defaults, composed.given))
