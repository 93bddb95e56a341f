"""`init_from`: a new run that starts with another's settings and weights."""

from pathlib import Path
from typing import Any, NamedTuple

from torch import Tensor

from fun.agents import AgentConfig
from fun.agents.base import Agent
from fun.errors import UserError
from fun.runs import checkpoints
from fun.settings.compose import check
from fun.settings.incidental import INCIDENTAL
from fun.settings.parts import schema_of, target_in
from fun.settings.request import Composed, Request
from fun.settings.trees import MISSING, TARGET, Tree, by_key, nested, overlaid, section
from fun.system.console import say
from fun.training.config import TrainConfig
from fun.training.given import SEAMS, choice_for, laid_on, read
from fun.training.resume import stored_config

NOT_INHERITED = ("init_from", "seed", *INCIDENTAL)
DISCOUNTS = ("agent.discount", "agent.manager_discount")
COUNTED_IN_STEPS = ("rollout", "agent.horizons", "agent.dilations", "agent.dilation")


class Source(NamedTuple):
    config: TrainConfig
    steps: int
    learner: dict[str, Any]


def inherited_config(request: Request, source: TrainConfig) -> TrainConfig:
    """The source's settings, under those that the user gave. What it cannot pass on comes from the defaults."""
    kinds = {
        group: choice_for(group, getattr(source, group).target.cls, getattr(source, group).name) for group in SEAMS
    }
    composed, old = read(request, kinds), source.model_dump()
    if "experiment" in composed.chosen and composed.defaults["preset"] != source.preset:
        if composed.has_one_of_our_experiments:
            raise UserError(
                "init_from takes its source's settings, so it cannot take an experiment. Type them one by one."
            )
        old["preset"] = "+".join(filter(None, [source.preset, composed.defaults["preset"]]))
    base = composed.defaults | {key: value for key, value in old.items() if key not in NOT_INHERITED}
    base |= {"agent": _agent(composed, old["agent"], kinds["agent"]), "env": _env(composed, old["env"])}
    if "algorithm" in composed.chosen and composed.defaults["algorithm"]["name"] != source.algorithm.name:
        base["algorithm"] = composed.defaults["algorithm"]
    settings = laid_on(base, composed.given)
    try:
        config = check("train", settings)
        ratio = source.env.frames_per_step / config.env.frames_per_step
        if ratio == 1 or config.env.name != source.env.name:
            return config
        return check("train", overlaid(settings, _rescaled(config.model_dump(), ratio, composed.given)))
    except UserError as error:
        has = f"agent={source.agent.name} and env={source.env.name}"
        raise UserError(f"{settings['init_from']}, which has {has}, does not fit: {error}") from None


def _names_another(composed: Composed, group: str, old: Tree) -> bool:
    new, given = composed.settings[group], section(composed.given, group)
    if group in composed.chosen or given.keys() & {TARGET, "function"}:
        return new["name"] != old["name"] or any(
            new.get(key) not in (None, MISSING, old.get(key)) for key in ("id", TARGET)
        )
    return "id" in old and given.get("id", old["id"]) != old["id"]


def _env(composed: Composed, old: Tree) -> Tree:
    is_another = _names_another(composed, "env", old)
    return composed.defaults["env"] if is_another else old


def _agent(composed: Composed, old: Tree, old_kind: str) -> Tree:
    """Another kind of agent takes the settings that all share, and a subclass of the same kind all that it has."""
    if not _names_another(composed, "agent", old):
        return old
    new = composed.defaults["agent"]
    is_same_kind = any(file.name == f"agent/{old_kind}" and file.chosen_as for file in composed.files)
    schema = schema_of(target_in(new, *SEAMS["agent"]).cls) if is_same_kind else AgentConfig
    return new | {key: value for key, value in old.items() if key in schema.model_fields and key != "name"}


def _rescaled(settings: Tree, ratio: float, given: Tree) -> Tree:
    """The changes that keep each span of time as many frames long when a step gets `ratio` times shorter."""

    def stretched(key: str, steps: int) -> int:
        is_plain_lstm = "dilation" in key and steps == 1
        return 1 if is_plain_lstm else max(1, round(steps * ratio))

    changes = {}
    for key, old in by_key(settings).items():
        if key in (*DISCOUNTS, *COUNTED_IN_STEPS) and key not in by_key(given) and old is not None:
            if key in DISCOUNTS:
                new = old ** (1 / ratio)
            else:
                new = [stretched(key, steps) for steps in old] if isinstance(old, list) else stretched(key, old)
            if new != old:
                changes[key] = new
    if changes:
        shown = [f"{key}={new:.6g}" if key in DISCOUNTS else f"{key}={new}" for key, new in changes.items()]
        say(f"For the new frame skip: {' '.join(shown)}")
    return nested(changes)


def load_source(config: TrainConfig) -> Source:
    return source_at(str(config.init_from))


def source_at(run_or_checkpoint: str) -> Source:
    path = Path(run_or_checkpoint).expanduser()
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
