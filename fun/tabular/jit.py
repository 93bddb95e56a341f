"""Compiles the sampling loops."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(function: Callable) -> Any:
    try:
        return njit(function, cache=True, error_model="numpy")
    except RuntimeError:  # neither the install folder nor the user's cache can be written to
        return njit(function, error_model="numpy")
