"""Where a run's scalars, images and settings go."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from fun.errors import UserError

LOGGERS = {
    "tensorboard": "fun.runs.loggers.tensorboard.TensorBoard",
    "wandb": "fun.runs.loggers.wandb.WeightsAndBiases",
    "mlflow": "fun.runs.loggers.mlflow.MLflow",
}


class RunInfo(NamedTuple):
    id: str  # 32 hexadecimal digits, which stay the same when the run is resumed
    folder: Path
    settings: dict[str, Any]
    steps: int  # from which training goes on; what was logged for later steps will be logged again


class Logger:
    """Override what you need. The constructor takes the logger's settings, and may refuse them with a UserError."""

    def start(self, run: RunInfo) -> None:
        """Called before training, and again each time that the run is resumed."""

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        pass

    def image(self, tag: str, encoded: bytes, step: int) -> None:
        """`encoded` is a PNG or a GIF, which may be animated."""

    def close(self, summary: dict[str, Any] | None) -> None:
        """`summary` is None if training ended with an error."""


def import_extra(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ImportError as error:
        raise UserError(
            f"loggers has {name}, which cannot be imported ({error}). "
            f'Install the extra with pip install ".[{name}]" in fun\'s folder, or give loggers=[tensorboard].'
        ) from error


def image_file(folder: str, encoded: bytes, step: int) -> Path:
    """For trackers that take an animation only as a file."""
    path = Path(folder, f"step_{step:012d}.{'gif' if encoded.startswith(b'GIF') else 'png'}")
    path.write_bytes(encoded)
    return path
