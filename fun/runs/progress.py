"""A bar on a terminal, and a plain line now and then in a log."""

import sys
from time import monotonic

from tqdm import tqdm

from fun.system.console import say

SECONDS_BETWEEN_LINES = 30


class Progress:
    def __init__(self, start: int, total: int) -> None:
        self._start, self._total = start, total
        self._started = self._last_line = monotonic()
        self._bar = tqdm(
            initial=start,
            total=total,
            unit=" steps",
            unit_scale=True,
            smoothing=0.02,
            dynamic_ncols=True,
            file=sys.stderr,
            disable=not sys.stderr.isatty(),
        )

    def show(self, steps: int, score: float | None) -> None:
        steps, now = min(steps, self._total), monotonic()
        shown = "no score yet" if score is None else f"score {score:.2f}"
        if not self._bar.disable:
            self._bar.set_postfix_str(shown, refresh=False)
            self._bar.update(steps - self._bar.n)
        elif now - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = now
            speed = (steps - self._start) / (now - self._started)
            left = tqdm.format_interval((self._total - steps) / speed)
            say(f"{steps:,} of {self._total:,} steps, {shown}, {speed:,.0f} steps/s, {left} left")

    def close(self) -> None:
        self._bar.close()
