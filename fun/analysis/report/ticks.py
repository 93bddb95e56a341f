"""Ticks whose labels are whole numbers or plain decimals, and never touch."""

import math
from collections.abc import Sequence

import numpy as np
from matplotlib import rcParams
from matplotlib.axis import Axis
from matplotlib.ticker import Formatter, Locator, MaxNLocator

DIGIT_WIDTH = 0.6  # in font sizes; a tick's label is a little smaller than other text
SMALLEST_SPAN = 1e-5  # of the values' size: below it, a logged float32 shows its rounding


class Decimals(Formatter):
    """The fewest digits that tell the ticks apart, with no offset in a corner."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.fix_minus(f"{x:g}")

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        if len(values) < 2:
            return [self(value) for value in values]
        step = values[1] - values[0]
        place = math.floor(math.log10(step) + 1e-6)  # of the last digit that is needed
        place -= any(abs(round(value, -place) - value) > step / 100 for value in values)
        top = math.floor(math.log10(max(map(abs, values))))
        form = f"z,.{max(0, -place)}f" if -5 < top < 7 else f"z.{top - place + 1}g"
        return [self.fix_minus(format(round(value, -place), form)) for value in values]


class Roomy(Locator):
    """As many round numbers as have room for their labels."""

    axis: Axis

    def __call__(self) -> Sequence[float]:
        low, high = sorted(self.axis.get_view_interval())
        across = self.axis.axis_name == "x"  # type: ignore[attr-defined]
        box = self.axis.axes.bbox
        length = (box.width if across else box.height) * 72 / self.axis.figure.dpi / rcParams["font.size"]
        for bins in range(6 if across else 8, 0, -1):
            ticks = np.array(MaxNLocator(bins, steps=[1, 2, 5, 10]).tick_values(low, high))
            gap = (ticks[1] - ticks[0]) / (high - low) * length
            shown = [tick for tick in ticks if low <= tick <= high + 1e-9 * (high - low)]
            labels = self.axis.get_major_formatter().format_ticks(shown)
            if gap > (DIGIT_WIDTH * max(map(len, labels), default=0) + 0.6 if across else 1.7):
                return shown
        return shown[::2] if len(shown) > 2 else shown[:1]

    def nonsingular(self, v0: float, v1: float) -> tuple[float, float]:
        low, high = super().nonsingular(v0, v1)
        if high - low < SMALLEST_SPAN * max(abs(low), abs(high)):
            return super().nonsingular(low, low)
        return low, high
