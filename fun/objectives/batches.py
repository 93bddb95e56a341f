"""States, inputs and outputs are trees of tensors (tuples and dicts), each with the envs along dimension 1."""

from collections.abc import Sequence
from typing import Any

import torch
from optree import tree_map
from torch import Tensor


def select_envs(tree: Any, envs: slice | Tensor) -> Any:
    return tree_map(lambda leaf: leaf[:, envs], tree)


def join_envs(trees: Sequence[Any]) -> Any:
    return tree_map(lambda *parts: torch.cat(parts, dim=1), *trees)


def without_last_step(tree: Any) -> Any:
    return tree_map(lambda leaf: leaf[:-1], tree)
