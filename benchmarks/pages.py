"""Puts tables into the manual's pages."""

import re
from collections.abc import Iterable, Sequence
from statistics import median

COLOURS = {"fun": "#0072b2", "lstm": "#009e73", "ppo": "#d55e00"}


def median_and_seeds(values: Sequence[float | None], digits: str) -> str:
    """A dash stands for what is undefined, which the median leaves out, or infinite, which it counts."""

    def shown(value: float | None) -> str:
        return "–" if value is None else f"{value:z{digits}}".replace("-", "−").replace("inf", "–")

    known = [value for value in values if value is not None]
    return f"**{shown(median(known) if known else None)}**" + f" ({'; '.join(map(shown, values))})" * (len(values) > 1)


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows])


def with_tables(page: str, tables: dict[str, str]) -> str:
    """Replaces the table under each mark `<!-- name -->`."""
    return re.sub(r"(<!-- (\w+) -->\n\n)(\|.*\n)+", lambda found: found[1] + tables[found[2]], page)
