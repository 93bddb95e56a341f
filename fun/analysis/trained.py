"""Opens a run's agent, in its own env or under other env settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import torch
from pydantic import ValidationError

from fun.agents import check_weights, make_agent
from fun.agents.base import Agent
from fun.analysis.config import Playing
from fun.envs import EnvSource, Spaces
from fun.errors import UserError, near_matches
from fun.nets.chunked import use_threads
from fun.nets.layers import set_precision
from fun.runs import checkpoints
from fun.settings.mistakes import described
from fun.settings.parts import TARGET
from fun.settings.schema import flattened
from fun.system.hardware import choose_device, choose_dtype
from fun.training.config import TrainConfig
from fun.training.resume import stored_config

FIXED = {
    **dict.fromkeys(["name", TARGET], "an agent plays the kind of env that it was trained on"),
    **dict.fromkeys(["num_envs", "groups"], "it only concerns training, and fun eval has its own num_envs="),
}


class Trained(NamedTuple):
    agent: Agent
    config: TrainConfig
    steps: int

    def under(self, changes: Mapping[str, Any]) -> Trained:
        """With these env settings. Even with none, the env must still have the spaces that the agent learned in."""
        env = _changed(self.config.env, changes)
        learned, present = flattened(self.agent.spaces.describe()), flattened(env.spaces().describe())
        if differences := _differences(learned, present):
            listed = "; ".join(
                f"{key}: {now['training']} in training, {now['now']} now" for key, now in differences.items()
            )
            typed = " ".join(f"env.{key}={value}" for key, value in flattened(dict(changes)).items())
            cause = f"With {typed}, {env.label} has" if changes else f"{env.label} has changed, and has"
            raise UserError(f"{cause} other spaces than the agent was trained on ({listed}).")
        return self._replace(config=self.config.model_copy(update={"env": env}))


def _changed(env: EnvSource, changes: Mapping[str, Any]) -> EnvSource:
    stored = env.model_dump()
    for key, value in changes.items():
        if key in FIXED and value not in (stored[key], env.target.cls):
            raise UserError(f"env.{key} cannot be changed: {FIXED[key]}.")
        if key not in stored:
            known = [name for name in stored if name not in FIXED]
            hint = near_matches(key, known) or f" It has: {', '.join(known)}."
            raise UserError(f"This run's env, {env.name}, has no setting env.{key}.{hint}")
    try:
        return env.changed(changes) if changes else env
    except ValidationError as error:
        raise UserError(f"Cannot change the env: {described(error, 'eval', changes)}") from None


def _differences(training: dict[str, Any], now: dict[str, Any]) -> dict[str, dict[str, Any]]:
    keys = [key for key in training | now if key not in training or key not in now or training[key] != now[key]]
    return {key: {"training": training.get(key), "now": now.get(key)} for key in keys}


def load_trained(
    run: str | Path,
    checkpoint: str = "last",
    device: str = "cpu",
    precision: str = "float32",
    env: Mapping[str, Any] | None = None,
) -> Trained:
    """`env` has changes to the env's settings. With None, no env is made, so none has to be installed."""
    stored = checkpoints.load_named(Path(run).expanduser(), checkpoint)
    config, shapes = stored_config(stored["config"], Path(run)), stored["summary"]["spaces"]
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
        agent = make_agent(config.agent, Spaces.described(shapes))
    check_weights(agent, stored["learner"]["agent"])
    agent.load_state_dict(stored["learner"]["agent"])
    agent.to(choose_device(device)).requires_grad_(False)
    set_precision(agent, choose_dtype(precision, agent.device, agent.spaces.has_image))
    trained = Trained(agent, config, stored["steps"])
    return trained if env is None else trained.under(env)


def open_to_play(config: Playing) -> tuple[Trained, dict[str, Any]]:
    """For a command that plays episodes: the agent, and the label that its result carries."""
    use_threads(1)
    stored = load_trained(config.run, config.checkpoint, config.device, config.precision)
    trained = stored.under(config.env)
    before, env = stored.config.env, trained.config.env
    return trained, {
        "checkpoint_steps": trained.steps,
        "protocol": env.protocol(),
        "env_changes": _differences(flattened(before.model_dump()), flattened(env.model_dump())),
    }
