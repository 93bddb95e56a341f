"""The Python interface: `fun.train`, `fun.load` and `fun.evaluate`. Mistakes raise `fun.errors.UserError`."""

from pathlib import Path
from typing import Any

import numpy as np

from fun.analysis.evaluate import run as run_evaluation
from fun.analysis.policy import Policy
from fun.analysis.trained import load_trained
from fun.settings.compose import GROUPS, load_config
from fun.settings.request import Request
from fun.settings.schema import flattened
from fun.training.run import train as run_training


def _configure(command: str, settings: dict[str, Any]) -> tuple[Any, list[str]]:
    """The config, and the keys that were given."""
    values = {
        key.removesuffix(".name") if key in ("agent.name", "env.name") else key: (
            str(value) if isinstance(value, Path) else value.item() if isinstance(value, np.generic) else value
        )
        for key, value in flattened(settings).items()
    }
    choices = [f"{key}={value}" for key, value in values.items() if key in GROUPS and value is not None]
    return load_config(command, choices, {key: values[key] for key in values if key not in GROUPS}), list(values)


def train(**settings: Any) -> dict[str, Any]:
    """Does what `fun train` does, and returns its summary.

    `agent` and `env` take a name, or a dict of their settings: `env={"name": "gym", "id": "CartPole-v1"}`.
    """
    return run_training(Request(*_configure("train", settings)))


def evaluate(run: str | Path, **settings: Any) -> dict[str, Any]:
    """Does what `fun eval` does, and returns its summary."""
    return run_evaluation(_configure("eval", {"run": run, **settings})[0])


def load(
    run: str | Path, checkpoint: str | int = "last", greedy: bool = False, seed: int = 0, device: str = "cpu"
) -> Policy:
    """A run's agent. The settings mean what they do in `fun eval`."""
    config, _ = _configure("eval", {"run": run, "checkpoint": checkpoint, "seed": seed, "device": device})
    return Policy(load_trained(config.run, config.checkpoint, config.device), greedy, config.seed)
