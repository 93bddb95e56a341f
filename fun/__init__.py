"""FeUdal Networks (Vezhnevets et al. 2017)."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fun.api import Policy, evaluate, load, train

__all__ = ["Policy", "evaluate", "load", "train"]
__version__ = "0.2.0.dev0"


def __getattr__(name: str) -> Any:
    """torch takes seconds to import, so the interface is loaded when it is first used."""
    if name not in __all__:
        raise AttributeError(f"module 'fun' has no attribute {name!r}")
    return getattr(import_module("fun.api"), name)
