"""Action heads: for each kind of action, the distribution that a network's scores stand for."""

from typing import Any

from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete, Space

from fun.nets.heads.base import ActionHead
from fun.nets.heads.discrete import Choice, Choices, Switches
from fun.nets.heads.gaussian import Gaussian

__all__ = ["ActionHead", "Choice", "Choices", "Gaussian", "Switches", "head_for"]

HEADS: dict[type, Any] = {Discrete: Choice, MultiDiscrete: Choices, MultiBinary: Switches, Box: Gaussian}


def head_for(space: Space) -> ActionHead:
    return HEADS[type(space)](space)
