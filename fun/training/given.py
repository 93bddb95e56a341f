"""What a request to train stands for beyond its words: the defaults that fit its classes, and its labels."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fun.agents import AGENTS, Agent
from fun.envs import SOURCES, EnvSource
from fun.errors import UserError
from fun.settings.files import File, Search
from fun.settings.imports import imported
from fun.settings.parts import Target, schema_of, target_in
from fun.settings.request import Composed, Request
from fun.settings.trees import TARGET, Tree, overlaid, section

SEAMS: dict[str, tuple[type, Mapping[str, str]]] = {"agent": (Agent, AGENTS), "env": (EnvSource, SOURCES)}
AGENT_NAMES = {path: name for name, path in reversed(AGENTS.items())}
CUSTOM = "custom"  # the choice for a class that extends none of ours


def read(request: Request, fallback: Mapping[str, str] = {}) -> Composed:
    """`fallback` has the agent and env whose defaults hold, unless the user names others."""
    given, choices = request.composed.given, dict(fallback)
    if section(given, "env").get("function"):
        choices["env"] = "gym"
    targets = {group: _target(given, group) for group in SEAMS if section(given, group).get(TARGET)}
    choices |= {group: choice_for(group, target.cls, choices.get(group)) for group, target in targets.items()}
    composed = request.composed_with(choices)
    labels: Tree = {"preset": _preset(composed)}
    for group, target in targets.items():
        name = composed.defaults[group]["name"]
        # An env of ours needs its name to know its task, and its label comes from its settings.
        if name == CUSTOM or (group == "agent" and target.path != AGENTS.get(name)):
            name = AGENT_NAMES.get(target.path, target.path)
        labels[group] = {"name": name, TARGET: target.path}
    given = {key: value for key, value in composed.given.items() if key != "preset"}
    given = overlaid(given, {group: {TARGET: target.path} for group, target in targets.items()})
    # The name of one of our agents goes with its class, whatever a file of the user's says.
    name = section(given, "agent").get("name")
    if (
        isinstance(name, str)
        and name in AGENTS
        and AGENTS[name] != overlaid(composed.defaults, labels)["agent"][TARGET]
    ):
        given["agent"] = {key: value for key, value in given["agent"].items() if key != "name"}
    return composed._replace(defaults=overlaid(composed.defaults, labels), given=given)


def _target(settings: Tree, group: str) -> Target:
    try:
        return target_in(settings.get(group), *SEAMS[group])
    except ValueError as error:
        raise UserError(f"{group}: {error}.") from None


def choice_for(group: str, cls: type, preferred: str | None = None) -> str:
    """The config of the nearest class of ours that `cls` extends."""
    ours = {name: imported(path) for name, path in SEAMS[group][1].items()}
    for ancestor in cls.__mro__:
        if names := [name for name in ours if ours[name] is ancestor]:
            return preferred if preferred in names else names[0]
    return CUSTOM


def _preset(composed: Composed) -> str | None:
    """The label of the experiments. One of ours is never borne by a run that does not have its settings."""

    def label(file: File) -> str:
        return str(file.settings.get("preset") or file.name.removeprefix("experiment/"))

    experiments = [file for file in composed.files if file.chosen_as == "experiment"]
    labels = list(map(label, experiments))
    if (claimed := composed.given.get("preset")) is not None:
        if not any(file.settings.get("preset") == claimed for file in composed.files):
            raise UserError(f"preset only records the experiment. Type experiment={claimed} to get its settings.")
        if claimed in Search().choices("experiment") and all(f.name != f"experiment/{claimed}" for f in composed.files):
            raise UserError(
                f"A config of yours has preset: {claimed}, the name of one of fun's experiments. Rename it."
            )
    return "+".join(labels) or claimed


def with_implied(base: Tree, given: Tree) -> Tree:
    """The given settings, above those that they stand for."""
    settings = overlaid(base, given)
    for group in SEAMS:
        with suppress(ValueError):  # the schema says what is wrong
            schema: Any = schema_of(target_in(settings.get(group), *SEAMS[group]).cls)
            if implied := schema.implied(section(given, group)):
                given = overlaid({group: implied}, given)
    return given


def laid_on(base: Tree, given: Tree) -> Tree:
    return overlaid(base, with_implied(base, given))
