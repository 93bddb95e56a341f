"""The pictures of a run. They need no display."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from fun.envs.finite.grid import OFFSETS, Grid
from fun.envs.finite.mdp import best_actions
from fun.tabular.report import Curve
from fun.tabular.stability import Stability

LABELS = {
    "q_error": "top level, against optimal levels below",
    "q_error_final": "top level, against the final levels below",
    "flat_q_error": "flat Q-learning",
    "feudal_steps": "feudal Q-learning",
    "flat_steps": "flat Q-learning",
}


def maze(grid: Grid, states_per_cell: int, tables: dict[str, np.ndarray]) -> Figure:
    """A panel for each of the top level's tables, which hold Q as [state, direction] or V as [state]."""
    side = float(np.clip(max(grid.shape) / 7, 4, 12))
    height = max(side * grid.shape[0] / max(grid.shape), 1.5) + 0.6
    figure = Figure(figsize=(side * len(tables) + 1, height), layout="constrained")
    cells = len(grid.cells)
    by_cell = {
        name: table[: cells * states_per_cell].reshape(cells, states_per_cell, -1).mean(axis=1)
        for name, table in tables.items()
    }
    values = np.array([q.max(axis=1) for q in by_cell.values()])
    # Light enough for black arrows
    palette = LinearSegmentedColormap.from_list("value", ["ivory", "gold", "seagreen"]).with_extremes(bad="0.25")
    for index, (name, q) in enumerate(by_cell.items()):
        axes = figure.add_subplot(1, len(tables), index + 1, xticks=[], yticks=[])
        image = np.full(grid.shape, np.nan)
        image[*grid.cells.T] = values[index]
        shown = axes.imshow(image, cmap=palette, vmin=values.min(), vmax=values.max())
        if q.shape[1] > 1:
            _draw_goals(axes, grid, q)
        for letter, marked in (("G", grid.goals), ("S", grid.starts & ~grid.starts.all())):
            for row, column in grid.cells[marked]:
                axes.text(column - 0.42, row - 0.42, letter, color="firebrick", weight="bold", va="top")
        axes.set_title(f"Top level: {name}", fontsize="medium")
    figure.colorbar(shown, ax=figure.axes, label="value", shrink=0.8)
    return figure


def _draw_goals(axes: Axes, grid: Grid, q: np.ndarray) -> None:
    """An arrow for each best goal, but none where all goals tie."""
    best = best_actions(q)
    cell, goal = np.nonzero(best & ~best.all(axis=1, keepdims=True))
    (rows, columns), (down, right) = grid.cells[cell].T, OFFSETS[goal].T
    if len(cell):
        axes.quiver(columns, rows, right, down, angles="xy", scale_units="xy", scale=2.5, units="xy", width=0.05)


def convergence(curves: dict[str, Curve], tolerance: float) -> Figure:
    # The first point is the all but empty table, far to the left of the others.
    shown = {name: Curve(c.steps[1:], c.values[1:]) if len(c.steps) > 1 else c for name, c in curves.items()}
    figure, axes = _log_plot(shown, "steps of the world", "largest error / largest exact value")
    axes.axhline(tolerance, color="0.5", linestyle=":", label="tolerance")
    figure.legend(loc="outside lower center", ncols=2, fontsize="small", frameon=False)
    return figure


def episodes(curves: dict[str, Curve], shortest: float) -> Figure:
    figure, axes = _log_plot(curves, "episode", "mean steps to the goal")
    axes.axhline(shortest, color="0.5", linestyle=":", label="shortest paths")
    axes.legend()
    return figure


def stability(measured: Stability) -> Figure:
    figure, axes = _log_plot({}, "distance of the low-level policy", "distance one level up (dotted: bound)")
    for name, distances in measured.distances.items():
        (line,) = axes.plot(*_positive(measured.policy, distances), "o-", label=f"${name}^h$")
        axes.plot(*_positive(measured.policy, measured.slopes[name] * measured.policy), ":", c=line.get_color())
    axes.legend()
    return figure


def _log_plot(curves: dict[str, Curve], xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log", xlabel=xlabel, ylabel=ylabel)
    for name, curve in curves.items():
        axes.plot(
            *_positive(curve.steps, curve.values),
            "--" if name == "q_error_final" else "-",
            label=LABELS[name],
        )
    return figure, axes


def _positive(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The points that logarithmic axes can show, rounding noise aside."""
    shown = (x > 0) & (y > 1e-12)
    return x[shown], y[shown]
