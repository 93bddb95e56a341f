"""The Python interface: `fun.train`, `fun.load` and `fun.evaluate`. Mistakes raise `fun.errors.UserError`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from fun.analysis.evaluate import run as run_evaluation
from fun.analysis.policy import Policy
from fun.analysis.trained import load_trained
from fun.settings.compose import load_config
from fun.settings.request import Request
from fun.settings.trees import overlaid
from fun.settings.values import python_settings
from fun.training.run import train as run_training


def train(config: Mapping[Any, Any] = {}, /, **settings: Any) -> dict[str, Any]:
    """Does what `fun train` does, and returns its summary. `settings` go on top of `config`, a dict or a DictConfig.

    `agent` and `env` take a name, a class, or a dict of their settings: `env={"name": "gym", "id": "CartPole-v1"}`.
    `env` may also be a function that makes a Gymnasium env.
    """
    return run_training(Request(values=overlaid(python_settings(config), python_settings(settings))))


def evaluate(run: str | Path, config: Mapping[Any, Any] = {}, **settings: Any) -> dict[str, Any]:
    """Does what `fun eval` does, and returns its summary."""
    return run_evaluation(load_config("eval", values={"run": run, **config, **settings}))


def load(
    run: str | Path,
    checkpoint: str | int = "last",
    greedy: bool = False,
    seed: int = 0,
    device: str = "cpu",
    env: Any = None,
) -> Policy:
    """A run's agent. The settings mean what they do in `fun eval`."""
    settings = {"run": run, "checkpoint": checkpoint, "seed": seed, "device": device}
    config = load_config("eval", values=settings if env is None else settings | {"env": env})
    changes = {} if env is None else {"env": config.env}
    return Policy(load_trained(config.run, config.checkpoint, config.device, **changes), greedy, config.seed)
