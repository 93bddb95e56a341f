"""What a study hands back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from matplotlib.figure import Figure


@dataclass(frozen=True)
class Claim:
    name: str
    statement: str
    figure: float
    threshold: float

    @property
    def holds(self) -> bool:
        return bool(self.figure <= self.threshold)

    def __str__(self) -> str:
        verdict = "PASS" if self.holds else "FAIL"
        return f"{verdict}  {self.figure:8.4f}  at most {self.threshold:<5.3g} {self.name}: {self.statement}"


@dataclass(frozen=True)
class Curve:
    steps: np.ndarray
    values: np.ndarray


@dataclass
class Report:
    claims: list[Claim] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=lambda: {"q_error": None})
    curves: dict[str, Curve] = field(default_factory=dict)
    pictures: dict[str, Callable[[], Figure]] = field(default_factory=dict)
