"""Puts tables into the manual's pages."""

import re
from collections.abc import Iterable


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "".join(f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows])


def with_tables(page: str, tables: dict[str, str]) -> str:
    """Replaces the table under each mark `<!-- name -->`."""
    return re.sub(r"(<!-- (\w+) -->\n\n)(\|.*\n)+", lambda found: found[1] + tables[found[2]], page)
