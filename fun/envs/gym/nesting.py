"""The plain spaces inside nested `Dict` and `Tuple` spaces."""

from collections.abc import Iterator
from typing import Any

from gymnasium.spaces import Dict, Space, Tuple

Path = tuple[Any, ...]  # the keys and indices that lead to a part


def plain_spaces(space: Space, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """In the order in which Gymnasium flattens them."""
    if isinstance(space, Dict | Tuple):
        for key, part in space.items() if isinstance(space, Dict) else enumerate(space):
            yield from plain_spaces(part, (*path, key))
    else:
        yield path, space


def nested(space: Space, values: Iterator[Any]) -> Any:
    """A member of the space, from a value for each of its `plain_spaces`."""
    if isinstance(space, Dict):
        return {key: nested(part, values) for key, part in space.items()}
    return tuple(nested(part, values) for part in space) if isinstance(space, Tuple) else next(values)
