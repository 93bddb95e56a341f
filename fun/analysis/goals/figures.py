"""The pictures on the page of `fun inspect`."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure

from fun.analysis.documents import shown
from fun.analysis.goals.studies import Occupancy

COLUMNS = 6
MATRIX_STEPS = 500


def _gallery(titles: list[str], shape: tuple[int, ...], above: float = 0) -> tuple[Figure, list[Axes]]:
    """A panel for each title, under a band that is `above` inches high."""
    rows, height = max(1, -(-len(titles) // COLUMNS)), 0.6 + 1.9 * min(shape[0] / shape[1], 2)
    figure = Figure(figsize=(12, above + rows * height), layout="constrained")
    grid = figure.add_gridspec(rows + 1, COLUMNS, height_ratios=[above or 1e-3, *[height] * rows])
    panels = [figure.add_subplot(grid[COLUMNS + index], xticks=[], yticks=[]) for index in range(len(titles))]
    for panel, title in zip(panels, titles, strict=True):
        panel.set_title(title, fontsize="medium")
    return figure, [figure.add_subplot(grid[0, :]), *panels] if above else panels


def draw_maps(example: np.ndarray, maps: dict[str, Occupancy]) -> Figure:
    titles = [f"{name}\nscore {shown(found.score)}, {found.length:,.0f} steps" for name, found in maps.items()]
    figure, (first, *panels) = _gallery(["a frame", *titles], example.shape)
    first.imshow(example, interpolation="nearest")
    scale = PowerNorm(0.5, 0, max(1e-9, *(found.share.max() for found in maps.values())))
    for panel, found in zip(panels, maps.values(), strict=True):
        image = panel.imshow(found.share, cmap="inferno", norm=scale, interpolation="nearest")
    figure.colorbar(image, ax=panels, label="share of the time", shrink=0.7, pad=0.02)
    return figure


def draw_votes(votes: np.ndarray, peaks: list[int], frames: list[np.ndarray]) -> Figure:
    titles = [f"step {step:,}, votes: {votes[step]}" for step in peaks]
    figure, (band, *panels) = _gallery(titles, frames[0].shape if frames else (1, 1), above=2)
    band.vlines(np.arange(len(votes)), 0, votes)
    band.plot(peaks, votes[peaks], "o", color="firebrick")
    band.set(xlabel="step", ylabel="votes")
    for panel, frame in zip(panels, frames, strict=True):
        panel.imshow(frame, interpolation="nearest")
    return figure


def draw_goals(goals: np.ndarray, pool: np.ndarray, held: dict[str, np.ndarray]) -> Figure:
    figure = Figure(figsize=(12, 4.6), layout="constrained")
    left, right = figure.subplots(1, 2)
    centre = pool.mean(0)
    variances, directions = np.linalg.eigh((pool - centre).T @ (pool - centre))
    plane, explained = directions.take([-1, -2], axis=1, mode="wrap"), variances[-2:].sum() / (variances.sum() or 1)
    left.scatter(*((pool - centre) @ plane).T, s=4, color="0.85")
    path = left.scatter(*((goals - centre) @ plane).T, c=np.arange(len(goals)), s=12)
    for name, goal in held.items():
        left.plot(*((goal - centre) @ plane), "X", color="firebrick", markersize=9, markeredgecolor="white")
        label = left.annotate(name, (goal - centre) @ plane, (8, 8), textcoords="offset points", color="firebrick")
        label.set_bbox({"facecolor": "white", "linewidth": 0, "alpha": 0.8, "pad": 1})
    left.set(xticks=[], yticks=[], xlabel=f"{explained:.0%} of the goals' variance; other episodes are grey")
    figure.colorbar(path, label="step")
    some = goals[:MATRIX_STEPS]  # in a thinned-out episode, no goal would seem to last
    figure.colorbar(right.imshow(some @ some.T, cmap="magma", vmin=-1, vmax=1), label="cosine")
    right.set(xlabel="step", ylabel="step")
    return figure
