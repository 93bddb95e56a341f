"""Draws panels: as one figure for a paper, or as the overview on the report's page."""

import io
import math
from collections.abc import Sequence
from contextlib import AbstractContextManager
from textwrap import fill
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter

from fun.analysis.report.outputs import MARK
from fun.analysis.report.panels import Panel
from fun.analysis.report.ticks import Decimals, Roomy

# Okabe and Ito's colours, less the yellow that is lost on white. Seven colours and nine kinds of line give 63 pairs.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ((4, 1.5), (1, 1), (5, 1.2, 1, 1.2), (2.2, 2.2), (9, 1.5), (4, 1, 1, 1, 1, 1), (1, 2.5), (7, 1, 2.5, 1))
LINES = ("solid", *((0, dashes) for dashes in DASHES))
COLUMN_WIDTH, PAGE_WIDTH = 3.25, 6.75  # inches, in a paper of two columns
LEGEND_OF_A_COLUMN = 150  # letters; a longer one would be taller than the panel
LETTER_WIDTH = 0.56  # on average, in font sizes
PAPER_FONT, PAGE_FONT = 8, 10
METADATA: dict[str, dict[str, Any]] = {  # with no date, the same runs give the same file
    "pdf": {"Creator": MARK, "CreationDate": None},
    "svg": {"Creator": MARK, "Date": None},
    "png": {"Software": MARK},
}

Styles = dict[str, dict[str, Any]]


def _look(font_size: int) -> AbstractContextManager[None]:
    return rc_context(
        {
            "font.size": font_size,
            "axes.titlesize": "medium",
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.linewidth": 0.6,
            "axes.grid": True,
            "axes.axisbelow": True,
            "grid.color": "#e6e6e6",
            "grid.linewidth": 0.5,
            "xtick.labelsize": font_size - 1,
            "ytick.labelsize": font_size - 1,
            "xtick.major.size": 2.5,
            "ytick.major.size": 2.5,
            "lines.linewidth": font_size * 0.15,
            "text.parse_math": False,
            "text.usetex": False,
            "pdf.fonttype": 42,  # publishers refuse the default, Type 3
            "svg.fonttype": "none",
            "svg.hashsalt": MARK,
        }
    )


def paper_figure(panels: Sequence[Panel], labels: Sequence[str], axis: str, width: float | None, kind: str) -> bytes:
    """`labels` are the groups, in the legend's order."""
    is_small = len(panels) == 1 and sum(map(len, labels)) <= LEGEND_OF_A_COLUMN
    width = width or (COLUMN_WIDTH if is_small else PAGE_WIDTH)
    most = max(1, round(width / (2.2 if len(panels) <= 12 else 1.6)))
    rows = math.ceil(len(panels) / most)
    columns = math.ceil(len(panels) / rows)
    letters = _letters(width / columns - 0.45, PAPER_FONT)
    titles = [fill(panel.title, letters) for panel in panels]
    height = min(0.66 * width / columns, 0.9 + 0.3 * width / columns) + 0.14 * (
        1 + max(title.count("\n") for title in titles)
    )
    with _look(PAPER_FONT):
        figure = Figure(figsize=(width, rows * height + 0.2), layout="constrained")
        styles = _styles(labels)
        for place, (panel, title) in enumerate(zip(panels, titles, strict=True)):
            axes = figure.add_subplot(rows, columns, place + 1)
            _draw_curves(axes, panel, axis, styles)
            axes.set_title(title)
            if place + columns >= len(panels):
                axes.set_xlabel(axis)
            if place % columns == 0 or panel.quantity != panels[place - 1].quantity:
                axes.set_ylabel(fill(panel.quantity, _letters(height - 0.2, PAPER_FONT)))
        _add_legend(figure, styles, "outside lower center", PAPER_FONT)
        return _encoded(figure, kind, dpi=300)


def overview(panels: Sequence[Panel], labels: Sequence[str], axes_shown: Sequence[str]) -> bytes:
    """A PNG with a row for each panel: its curves against two axes, and its final scores."""
    names = [[f"{fill(line.label, 44, max_lines=3)} ({line.runs})" for line in panel.lines] for panel in panels]
    heights = [max(2.8, 0.8 + len(each) * (0.22 + 0.16 * max(name.count("\n") for name in each))) for each in names]
    with _look(PAGE_FONT):
        figure = Figure(figsize=(13, sum(heights)), layout="constrained")
        rows = figure.subplots(len(panels), 3, squeeze=False, height_ratios=heights, width_ratios=[3, 3, 2])
        styles = _styles(labels)
        for panel, each, (first, second, finals) in zip(panels, names, rows, strict=True):
            second.sharey(first)
            for axes, axis in zip((first, second), axes_shown, strict=True):
                _draw_curves(axes, panel, axis, styles)
                for line in panel.lines:
                    for curves in line.unfinished:
                        axes.plot(*curves[axis], color=styles[line.label]["color"], linewidth=0.5, alpha=0.7)
                axes.set_xlabel(axis)
            first.set_title(fill(panel.title, 42), loc="left", weight="bold")
            first.set_ylabel(fill(panel.quantity, 30))
            _draw_finals(finals, panel, each, styles)
        _add_legend(figure, styles, "outside upper center", PAGE_FONT)
        return _encoded(figure, "png", dpi=min(100, 60_000 / figure.get_figheight()))  # Agg has a largest picture


def _letters(inches: float, font_size: int) -> int:
    return int(inches * 72 / (font_size * LETTER_WIDTH))


def _styles(labels: Sequence[str]) -> Styles:
    return {
        label: {"color": COLOURS[index % len(COLOURS)], "linestyle": LINES[index % len(LINES)]}
        for index, label in enumerate(labels)
    }


def _draw_curves(axes: Axes, panel: Panel, axis: str, styles: Styles) -> None:
    for line in panel.lines:
        points, (value, low, high) = line.curves[axis]
        style, lone = styles[line.label], sum(map(math.isfinite, value)) == 1
        axes.plot(points, value, marker="o" if lone else "", markersize=3, clip_on=not lone, **style)
        axes.fill_between(points, low, high, color=style["color"], alpha=min(0.18, 0.8 / len(panel.lines)), linewidth=0)
    reach = [line.curves[axis].points[-1] for line in panel.lines]
    reach += [curves[axis][0][-1] for line in panel.lines for curves in line.unfinished]
    axes.set_xlim(0, max(reach) or 1)
    axes.xaxis.set(major_locator=Roomy(), major_formatter=Decimals() if axis == "seconds" else EngFormatter(sep=""))
    axes.yaxis.set(major_locator=Roomy(), major_formatter=Decimals())
    if not math.isfinite(axes.dataLim.y0):
        axes.set_yticks([])
        axes.text(0.5, 0.5, "no score yet", ha="center", va="center", color="grey", transform=axes.transAxes)


def _draw_finals(axes: Axes, panel: Panel, names: list[str], styles: Styles) -> None:
    for place, line in enumerate(panel.lines):
        colour = styles[line.label]["color"]
        axes.plot([line.final.low, line.final.high], [place, place], color=colour, linewidth=3, alpha=0.5)
        axes.plot(line.final.value, place, "o", color=colour)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="at the end (runs in brackets)", ylim=(len(names) - 0.5, -0.5))
    axes.xaxis.set(major_locator=Roomy(), major_formatter=Decimals())
    axes.yaxis.tick_right()
    axes.spines.left.set_visible(False)


def _add_legend(figure: Figure, styles: Styles, place: Any, font_size: int) -> None:
    """In as few rows as fit the figure's width. The figure grows by its height, so the panels keep theirs."""
    handles = [Line2D([], [], **style) for style in styles.values()]
    room = figure.get_figwidth() / (2 if len(styles) > 3 and figure.get_figwidth() >= PAGE_WIDTH else 1)
    labels = [fill(label, _letters(room - 0.6, font_size)) for label in styles]
    for columns in range(min(len(labels), 8), 0, -1):
        columns = math.ceil(len(labels) / math.ceil(len(labels) / columns))
        legend = figure.legend(
            handles, labels, loc=place, ncols=columns, frameon=False, handlelength=3, columnspacing=1.5, borderpad=0.2
        )
        box = legend.get_window_extent()
        if columns == 1 or box.width < 0.97 * figure.bbox.width:
            break
        legend.remove()
    figure.set_figheight(figure.get_figheight() + box.height / figure.dpi + 0.1)


def _encoded(figure: Figure, kind: str, dpi: float) -> bytes:
    figure.align_ylabels()
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind, dpi=dpi, metadata=METADATA[kind])
    return buffer.getvalue()
