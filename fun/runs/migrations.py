"""Brings a checkpoint of an earlier format up to the current one, in memory."""

from collections.abc import Callable
from typing import Any


def _from_format_1(checkpoint: dict[str, Any]) -> None:
    """No inputs were pooled. FuN had the paper's latent, and a swap loss weighted by a running cosine."""
    settings, lstms = checkpoint["config"]["agent"], [0]
    settings["pool_inputs"] = False
    if settings["name"] == "fun":
        del settings["swap_weight"]
        settings |= {"control_weight": 0.0, "follow_weight": 0.0, "optimism": 0.0}
        tensors = checkpoint["learner"]["agent"]
        for name in [name for name in tensors if ".cosine." in name]:
            del tensors[name]
        lstms += [2 + 4 * level for level in range(len(settings["horizons"]))]
    # `lstms` is where each LSTM's two tensors begin in a state. They gain an empty third.
    for rank in checkpoint["games"] or []:
        for player in rank["players"]:
            for start in reversed(lstms):
                player["state"].insert(start + 2, player["state"][start][:0, :, :1])


def _from_format_2(checkpoint: dict[str, Any]) -> None:
    checkpoint["config"]["agent"]["layer_norm"] = False


def _from_format_3(checkpoint: dict[str, Any]) -> None:
    if (settings := checkpoint["config"]["agent"])["name"] == "fun":
        settings["spare_own_policy"] = False


MIGRATIONS: dict[int, Callable[[dict[str, Any]], None]] = {1: _from_format_1, 2: _from_format_2, 3: _from_format_3}
