"""`init_from`: a new run that starts with another's settings and weights."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError
from torch import Tensor

from fun.agents import AgentConfig
from fun.agents.base import Agent
from fun.errors import UserError
from fun.runs import checkpoints
from fun.settings.schema import flattened
from fun.system.console import say
from fun.training.config import TrainConfig
from fun.training.resume import ADJUSTABLE, PER_COMMAND, stored_config

NOT_INHERITED = ("init_from", "seed", *ADJUSTABLE, *PER_COMMAND)
DISCOUNTS = ("agent.discount", "agent.manager_discount")
COUNTED_IN_STEPS = ("rollout", "agent.horizons", "agent.dilations", "agent.dilation")


class Source(NamedTuple):
    config: TrainConfig
    steps: int
    learner: dict[str, Any]


def inherited_config(source: TrainConfig, asked: TrainConfig, given: Sequence[str]) -> TrainConfig:
    """The source's settings, but for those that the user typed, which `given` names."""
    if "experiment" in given and asked.preset != source.preset:
        raise UserError("init_from takes its source's settings, so it cannot take an experiment. Type them one by one.")
    settings, old, new = asked.model_dump(), source.model_dump(), asked.model_dump()
    settings |= {key: old[key] for key in old if key not in (*NOT_INHERITED, *given)}
    for group in ("agent", "env"):
        typed = {key.split(".")[1] for key in given if key.startswith(f"{group}.")}
        if group in given and any(old[group].get(key) != new[group].get(key) for key in ("name", "id")):
            shared = AgentConfig.model_fields.keys() - {"name", "target", *typed} if group == "agent" else ()
            settings[group] = new[group] | {key: old[group][key] for key in shared}
        elif foreign := typed - old[group].keys():
            raise UserError(
                f"{asked.init_from} has {group}={old[group]['name']}, which has no {group}.{min(foreign)}. "
                f"To change to another, add {group}={new[group]['name']}."
            )
        else:
            settings[group] = old[group] | {key: new[group][key] for key in typed}
            if "kwargs" in typed:
                settings[group]["kwargs"] = old[group]["kwargs"] | new[group]["kwargs"]
    if source.env.name == settings["env"]["name"] == "atari":
        _rescale(settings, source.env.frames_per_step / settings["env"]["frame_skip"], given)
    try:
        return TrainConfig.model_validate(settings)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise UserError(f"The settings taken from {asked.init_from} do not fit: {where}: {problem['msg']}.") from None


def _rescale(settings: dict[str, Any], ratio: float, given: Sequence[str]) -> None:
    """Keeps each span of time as many frames long when a step gets `ratio` times shorter."""

    def stretched(key: str, steps: int) -> int:
        is_plain_lstm = "dilation" in key and steps == 1
        return 1 if is_plain_lstm else max(1, round(steps * ratio))

    changes = []
    for key, old in flattened(settings).items():
        if ratio != 1 and key in (*DISCOUNTS, *COUNTED_IN_STEPS) and key not in given and old is not None:
            if key in DISCOUNTS:
                new = old ** (1 / ratio)
            else:
                new = [stretched(key, steps) for steps in old] if isinstance(old, list) else stretched(key, old)
            (settings["agent"] if "." in key else settings)[key.rpartition(".")[2]] = new
            changes += [f"{key}={new:.6g}" if key in DISCOUNTS else f"{key}={new}"] * (new != old)
    if changes:
        say(f"For the new frame skip: {' '.join(changes)}")


def load_source(asked: TrainConfig) -> Source:
    path = Path(str(asked.init_from)).expanduser()
    stored = checkpoints.load(path) if path.is_file() else checkpoints.load_named(path, "last")
    learner = {part: stored["learner"][part] for part in ("agent", "returns")}
    return Source(stored_config(stored["config"], path), stored["steps"], learner)


def what_fits(source: Source, config: TrainConfig, agent: Agent) -> dict[str, dict[str, Tensor]]:
    """The tensors to put into a new learner's state. A layer is kept whole or not at all.

    Running statistics describe one game and hardly move once they are old, so another game gets its own.
    """
    same_game, theirs = source.config.env.label == config.env.label, source.learner["agent"]
    ours, learned = agent.state_dict(), dict(agent.named_parameters())
    layers = {name: name.rpartition(".")[0] for name in ours}
    misfits = {
        layer
        for name, layer in layers.items()
        if name not in theirs or theirs[name].shape != ours[name].shape or not (same_game or name in learned)
    }
    if all(layers[name] in misfits for name in learned):
        raise UserError(f"No layer of {config.init_from} fits this agent.")
    new = [*sorted(misfits), *["the reward scale"] * (not same_game), "the optimizer"]
    say(f"Starting from {source.config.env.label} at step {source.steps:,}. Fresh: {', '.join(new)}.")
    kept = {name: theirs[name] for name, layer in layers.items() if layer not in misfits}
    return {"agent": kept, "returns": source.learner["returns"] if same_game else {}}
