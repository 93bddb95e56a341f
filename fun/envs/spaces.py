"""What an agent sees and does, as the few Gymnasium spaces to which every env's own are brought.

An observation is one array, or a dict of them. Each is

- an image: a `Box` [height, width, channels] of uint8 or float32,
- a vector: a `Box` [size] of float32,
- a grid of category codes: a `MultiDiscrete` [height, width, channels] of uint8, or
- under the key `MASK`, a `Box` of bool with one entry per choice: the actions that are allowed.

An action is a `Discrete` or a flat `MultiDiscrete` that start at 0, a flat `MultiBinary`, or a flat `Box` of float32.
"""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Space

MASK = "action_mask"
SMALLEST_IMAGE = 20  # the CNN's receptive field

Observation = Any  # an array or a tensor, or a dict of them


def image(shape: tuple[int, ...], dtype: Any = np.uint8) -> Box:
    return Box(0, 255, shape, np.uint8) if dtype == np.uint8 else Box(-np.inf, np.inf, shape, np.float32)


def vector(size: int) -> Box:
    return Box(-np.inf, np.inf, (size,), np.float32)


def grid(shape: tuple[int, ...], categories: int) -> MultiDiscrete:
    # The count itself, up to 256, does not fit into the codes' type.
    space: Any = MultiDiscrete(np.full(shape, categories))
    space.dtype = np.dtype(np.uint8)
    return space


def mask(choices: int) -> Box:
    return Box(0, 1, (choices,), np.bool_)  # type: ignore[arg-type]


def is_image(space: Space) -> bool:
    return isinstance(space, Box) and len(space.shape) == 3


def mask_of(observation: Observation) -> Any:
    return observation.get(MASK) if isinstance(observation, dict) else None


def without_mask(observation: Any) -> Any:
    """What a perception gets of an observation or its space. A dict with one other part gives that part."""
    if not isinstance(observation, dict | Dict) or MASK not in observation.keys():  # noqa: SIM118 (a space)
        return observation
    rest = {name: part for name, part in observation.items() if name != MASK}
    return next(iter(rest.values())) if len(rest) == 1 else type(observation)(rest)


class Spaces(NamedTuple):
    observation: Space
    action: Space

    @property
    def parts(self) -> Any:
        """A space for each array, in the shape of an observation."""
        return dict(self.observation.spaces) if isinstance(self.observation, Dict) else self.observation

    @property
    def arrays(self) -> list[Any]:
        """The same as a list."""
        return list(self.observation.values()) if isinstance(self.observation, Dict) else [self.observation]

    @property
    def has_image(self) -> bool:
        return any(map(is_image, self.arrays))

    def describe(self) -> dict[str, Any]:
        """As plain data, for a run's summary."""
        parts = self.parts
        seen = {name: _describe(parts[name]) for name in parts} if isinstance(parts, dict) else _describe(parts)
        return {"observation": seen, "actions": _describe_action(self.action)}

    @classmethod
    def described(cls, description: dict[str, Any]) -> Spaces:
        seen = description["observation"]
        parts = Dict({name: _rebuild(seen[name]) for name in seen}) if isinstance(seen, dict) else _rebuild(seen)
        return cls(parts, _rebuild_action(description["actions"]))


def _describe(space: Any) -> list[Any]:
    """The shape, and then the kind where the shape does not tell it."""
    if isinstance(space, MultiDiscrete):
        return [*space.shape, f"codes below {space.nvec.max()}"]
    usual = np.uint8 if is_image(space) else np.float32
    return [*space.shape, *[space.dtype.name] * (space.dtype != usual)]


def _rebuild(description: list[Any]) -> Space:
    shape, kind = tuple(side for side in description if isinstance(side, int)), str(description[-1])
    if kind.startswith("codes"):
        return grid(shape, int(kind.split()[-1]))
    if len(shape) == 3:
        return image(shape, np.float32 if kind == "float32" else np.uint8)
    return mask(*shape) if kind == "bool" else vector(*shape)


def _describe_action(space: Any) -> Any:
    if isinstance(space, Discrete):
        return int(space.n)
    if isinstance(space, MultiDiscrete):
        return {"choices": space.nvec.tolist()}
    if isinstance(space, MultiBinary):
        return {"switches": space.shape[0]}
    # JSON has no infinity.
    return {side: [float(x) if np.isfinite(x) else None for x in getattr(space, side)] for side in ("low", "high")}


def _rebuild_action(description: Any) -> Space:
    if isinstance(description, int):
        return Discrete(description)
    if "choices" in description:
        return MultiDiscrete(description["choices"])
    if "switches" in description:
        return MultiBinary(description["switches"])
    low, high = (np.array(description[side], np.float32) for side in ("low", "high"))
    return Box(np.where(np.isnan(low), -np.inf, low), np.where(np.isnan(high), np.inf, high))
