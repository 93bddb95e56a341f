"""The files that the commands leave: pages, sheets and pictures. Whatever a user wrote stays text in them."""

import csv
import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from html import escape
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Rows = Sequence[Mapping[str, Any]]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: white; max-width: 76rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word }
p { max-width: 50rem } img { max-width: 100% } div { overflow-x: auto } table { border-collapse: collapse }
th, td { padding: .2rem .7rem; border-bottom: 1px solid #ddd; text-align: left; font-variant-numeric: tabular-nums }
"""


def png(figure: Figure) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=100)
    return buffer.getvalue()


def sheet(rows: Rows) -> bytes:
    """CSV. An apostrophe goes before text that a spreadsheet would run as a formula."""
    text = io.StringIO()
    cells = [list(rows[0]), *(row.values() for row in rows)]
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell for cell in row]
        for row in cells
    )
    return text.getvalue().encode(errors="replace")


def shown(value: Any) -> str:
    if value is None:
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return " to ".join(map(shown, value)) if isinstance(value, list) else str(value)


class Page:
    """One HTML file that needs no other, and has no script."""

    def __init__(self, title: str) -> None:
        self._parts = ['<!doctype html><html lang="en"><meta charset="utf-8">', f"<style>{STYLE}</style>"]
        self.add("title", title)
        self.add("h1", title)

    def add(self, tag: str, text: str) -> None:
        self._parts.append(f"<{tag}>{escape(text)}</{tag}>")

    def section(self, heading: str, text: str) -> None:
        self.add("h2", heading)
        self.add("p", text)

    def picture(self, figure: Figure, description: str) -> None:
        self.image(png(figure), description)

    def image(self, encoded_png: bytes, description: str) -> None:
        source = f"data:image/png;base64,{b64encode(encoded_png).decode()}"
        self._parts.append(f'<img alt="{escape(description)}" src="{source}">')

    def table(self, rows: Rows) -> None:
        self._parts.append("<div><table><tr>")
        for name in rows[0]:
            self.add("th", name.replace("_", " "))
        for row in rows:
            self._parts.append("<tr>")
            for value in row.values():
                self.add("td", shown(value))
        self._parts.append("</table></div>")

    def html(self) -> bytes:
        return "\n".join(self._parts).encode(errors="replace")
