"""Settings as nested dicts."""

from collections.abc import Mapping
from typing import Any

TARGET = "_target_"
MISSING = "???"  # in a config file, where the user must give a value
# Every dict at the top holds settings, and so do these. Any other dict is one value, such as a keyword argument.
INNER_SECTIONS = ("agent.perception", "env.kwargs")

Tree = dict[str, Any]


def by_key(tree: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Each setting under its dotted key."""
    flat: dict[str, Any] = {}
    for name, value in tree.items():
        key = f"{prefix}{name}"
        is_section = isinstance(value, dict) and (not prefix or key in INNER_SECTIONS)
        flat |= by_key(value, f"{key}.") if is_section else {key: value}
    return flat


def overlaid(tree: Mapping[str, Any], top: Mapping[str, Any], prefix: str = "") -> Tree:
    """`tree`, with the settings of `top` in place of its own."""
    merged = dict(tree)
    for name, value in top.items():
        key, below = f"{prefix}{name}", tree.get(name)
        if isinstance(value, dict) and isinstance(below, dict) and (not prefix or key in INNER_SECTIONS):
            is_another_network = prefix and value.get(TARGET, below.get(TARGET)) != below.get(TARGET)
            value = value if is_another_network else overlaid(below, value, f"{key}.")
        merged[name] = value
    return merged


def nested(flat: Mapping[str, Any]) -> Tree:
    """The tree of settings that are given by dotted keys."""
    tree: Tree = {}
    for key, value in flat.items():
        for name in reversed(key.split(".")):
            value = {name: value}
        tree = overlaid(tree, value)
    return tree


def section(tree: Mapping[str, Any], name: str) -> Tree:
    return found if isinstance(found := tree.get(name), dict) else {}
