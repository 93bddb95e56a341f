"""What a run's stored settings mean. Only fun's own classes are asked: a run may name modules that are not here."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pkgutil import resolve_name
from typing import Any, NamedTuple

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from fun.envs import SOURCES, EnvSource
from fun.settings.parts import TARGET, Target
from fun.settings.schema import flattened

Stored = dict[str, Any]

# An env's settings that only shape what the agent sees. New runs have other defaults than older ones had in effect.
SHAPING = ("action_masks", "flatten", "quantise", "channels")


class Env(NamedTuple):
    label: str
    protocol: Stored  # by dotted key, without what is at its default: an older run does not name that
    defaults: Stored
    vector: Stored | None  # the spaces, if the agent saw one plain vector
    frames_per_step: int | None
    human_scale: tuple[float, float] | None  # the slope and offset that make a return human-normalised

    @property
    def rules(self) -> Stored:
        """The protocol, apart from which game it is."""
        return {key: value for key, value in self.protocol.items() if value != self.label}

    def marks(self, keys: Iterable[str]) -> list[str]:
        known = self.defaults | self.protocol
        return [word(key, known[key]) for key in keys if known.get(key, []) != []]


def plain(stored: Any) -> Any:
    """As JSON holds it, with 1.0 as 1, so that equal values are equal text."""

    def number(text: str) -> float:
        return int(value) if (value := float(text)).is_integer() and abs(value) < 1e16 else value

    return json.loads(json.dumps(stored, default=str, skipkeys=True), parse_float=number, parse_constant=str)


def class_name(path: str) -> str:
    return path.replace(":", ".").rpartition(".")[2]


def word(key: str, value: Any, short: bool = True) -> str:
    """A setting much as one types it. If `short`, a class goes by its name alone."""

    def text(value: Any) -> str:
        if isinstance(value, list):
            return f"[{','.join(map(text, value))}]"
        if isinstance(value, dict):
            rest = ",".join(f"{name}={text(inner)}" for name, inner in value.items() if name != TARGET)
            path = str(value.get(TARGET, ""))
            return (class_name(path) if short else path) + f"({rest})" * bool(rest)
        return value if isinstance(value, str) else json.dumps(value)

    if short and key.endswith(TARGET):
        return f"{key.split('.')[-2:][0].replace(TARGET, 'class')}={class_name(str(value))}"
    return f"{key.removesuffix('.name')}={text(value)}"


def read_env(settings: Stored, summary: Stored) -> Env:
    name = str(settings["name"])
    target = settings.get(TARGET) or SOURCES.get(name)
    own_settings = {key: value for key, value in settings.items() if key not in (*EnvSource.model_fields, TARGET)}
    protocol = {"name": name, **summary.get("protocol", own_settings)}
    spaces = summary.get("spaces", {})
    vector = spaces if isinstance(shape := spaces.get("observation"), list) and len(shape) == 1 else None
    if target not in SOURCES.values():
        label = class_name(str(target)) if name in SOURCES else name
        return Env(label, flattened(protocol | {TARGET: target}), {}, vector, summary.get("frames_per_step"), None)
    schema = resolve_name(str(target))
    source = schema.model_construct(**settings | protocol)  # to validate would import its wrappers
    defaults = flattened(_defaults(schema))
    protocol = {key: value for key, value in flattened(protocol).items() if (key, value) not in defaults.items()}
    zero, one = source.human_normalised(0), source.human_normalised(1)
    scale = None if zero is None else (one - zero, zero)
    return Env(source.label, protocol, defaults, vector, source.frames_per_step, scale)


def comparable(runs: Sequence[Stored], envs: Sequence[Env]) -> list[Stored]:
    """The runs' settings by dotted key, such that settings which mean the same are equal."""
    kinds = {(_agent_name(run["agent"]), run["env"]["name"]) for run in runs}
    shapes = {(_agent_name(run["agent"]), run["env"]["name"], frozenset([*run["agent"], *run["env"]])) for run in runs}
    if len(shapes) > len(kinds) or len(set(map(frozenset, runs))) > 1:
        newer = [(run["env"], env) for run, env in zip(runs, envs, strict=True) if set(SHAPING) <= set(run["env"])]
        runs = [_completed(_shaped_like(run, env, newer)) for run, env in zip(runs, envs, strict=True)]
    flat = [flattened(run) | {"agent.name": _agent_name(run["agent"])} for run in runs]
    return [{key: value for key, value in run.items() if not (key.endswith(TARGET) and _ours(value))} for run in flat]


def _shaped_like(run: Stored, env: Env, newer: Sequence[tuple[Stored, Env]]) -> Stored:
    """An older run that saw the same plain vector as a newer one had that run's `SHAPING`, in effect."""
    twin = next((settings for settings, other in newer if env.vector and other == env), {})
    return run | {"env": {key: twin[key] for key in SHAPING if key in twin} | run["env"]}


def _ours(target: Any) -> bool:
    return target is None or str(target).startswith("fun.")


def _agent_name(agent: Stored) -> str:
    return str(agent["name"]) if _ours(agent.get(TARGET)) else class_name(str(agent[TARGET]))


def _defaults(schema: type[BaseModel]) -> Stored:
    optional = {name: field for name, field in schema.model_fields.items() if not field.is_required()}
    return plain({name: to_jsonable_python(f.get_default(call_default_factory=True)) for name, f in optional.items()})


def _completed(run: Stored) -> Stored:
    """With the settings that were added after the run was made, at the values that it had in effect."""
    # These import torch, which only a report on runs of different ages has to wait for.
    from fun.agents import AGENTS
    from fun.training.config import TrainConfig

    run = _over(_defaults(TrainConfig), run)
    env, agent = run["env"], run["agent"]
    if (target := env.get(TARGET) or SOURCES.get(str(env["name"]))) in SOURCES.values():
        env = _over(_defaults(resolve_name(str(target))), env)
    if (target := agent.get(TARGET) or AGENTS.get(str(agent["name"]))) in AGENTS.values():
        named = Target(str(target), cls := resolve_name(str(target)))
        schema = cls.Config
        # Some defaults follow from other settings. Each setting that can name a user's class is optional.
        required = {
            key: agent[key] for key, field in schema.model_fields.items() if field.is_required() and key in agent
        }
        with suppress(ValueError, TypeError):
            agent = _over(plain(schema.model_validate(required | {TARGET: named}).model_dump()), agent)
    return run | {"env": env, "agent": agent}


def _over(defaults: Any, stored: Any) -> Any:
    if not (isinstance(defaults, dict) and isinstance(stored, dict)):
        return stored
    return defaults | {key: _over(defaults.get(key), value) for key, value in stored.items()}
