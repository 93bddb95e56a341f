"""How an exported policy's logits become an action, in words and numbers that need no code of ours."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from fun.analysis.trained import Trained
from fun.errors import UserError
from fun.nets.heads import Choice, Choices, Gaussian, Switches
from fun.system.console import say

SHIFTED = "action + start, cut in order into the arrays of env_action"
RULES = {
    Choice: {
        "kind": "choice",
        "sample": "action is an index drawn from softmax(logits)",
        "greedy": "action = argmax(logits)",
        "to_env": SHIFTED,
    },
    Choices: {
        "kind": "choices",
        "sample": "split logits into pieces of the lengths in sizes; action[i] is an index drawn from softmax(piece i)",
        "greedy": "action[i] = argmax(piece i)",
        "to_env": SHIFTED,
    },
    Switches: {
        "kind": "switches",
        "sample": "action[i] is 1 with the probability sigmoid(logits[i]), and else 0",
        "greedy": "action = logits > 0",
        "to_env": SHIFTED,
    },
    Gaussian: {
        "kind": "gaussian",
        "sample": "the halves of logits are mean and log_deviation; action = mean + exp(log_deviation) * normal noise",
        "greedy": "action = mean",
        "to_env": "clip(middle + radius * action, low, high), cut in order into the arrays of env_action",
    },
}


def action_rule(trained: Trained) -> dict[str, Any]:
    head, spaces = trained.agent.head, trained.agent.spaces
    rule: dict[str, Any] = {**RULES[type(head)], "previous_action": "action, as it is before to_env"}
    try:
        parts = list(_arrays(trained.config.env.codec(spaces).decode(head.to_env(head.blank(1))[0])))
    except UserError as error:  # the network itself needs no env
        say(f"The description leaves out the shape and the numbering of the env's actions. {error}")
        parts = []
    layout = [{"path": path, "shape": list(array.shape), "dtype": array.dtype.name} for path, array in parts]
    if isinstance(head, Gaussian):
        rule |= {"middle": head.middle.tolist(), "radius": head.radius.tolist(), **spaces.describe()["actions"]}
    else:
        rule["start"] = [int(first) for _, array in parts for first in array.flat] or None
    if isinstance(head, Choices):
        rule["sizes"] = head.sizes
    return rule | {"env_action": layout or None}


def _arrays(action: Any, *path: str | int) -> Iterator[tuple[list[str | int], np.ndarray]]:
    """With the keys that lead to each, in the order of the action's own dicts and tuples."""
    if not isinstance(action, dict | tuple):
        yield list(path), np.asarray(action)
        return
    for key, part in action.items() if isinstance(action, dict) else enumerate(action):
        yield from _arrays(part, *path, key)
