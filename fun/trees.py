"""States, inputs and outputs are nested tuples of tensors, each with the envs along dimension 1."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import torch
from torch import Tensor

Tree = TypeVar("Tree")


def tree_map(function: Callable[..., Any], tree: Tree, *others: Any) -> Tree:
    if not isinstance(tree, tuple):
        return function(tree, *others)
    branches = (tree_map(function, *parts) for parts in zip(tree, *others, strict=True))
    return getattr(tree, "_make", tuple)(branches)  # type: ignore[return-value]


def leaves(tree: Any) -> list[Tensor]:
    return [leaf for branch in tree for leaf in leaves(branch)] if isinstance(tree, tuple) else [tree]


def with_leaves(tree: Tree, new_leaves: Iterable[Tensor]) -> Tree:
    remaining = iter(new_leaves)
    return tree_map(lambda _: next(remaining), tree)


def select_envs(tree: Tree, envs: slice | Tensor) -> Tree:
    return tree_map(lambda leaf: leaf[:, envs], tree)


def join_envs(trees: Sequence[Tree]) -> Tree:
    return tree_map(lambda *parts: torch.cat(parts, dim=1), *trees)
