"""A run's score: the mean over its last episodes, for the summary, best.pt, the loggers and the report alike.

Early in a run the episodes that have ended are just the short ones, which in many tasks are the lucky ones. So until
the run is under way, an episode counts only once all that were being played when it began have ended too.

All arrays have an entry per episode, in the order in which they ended. `values` are the returns, or any other number
of each episode, with NaN where it has none.
"""

from typing import Any

import numpy as np

WINDOW = 100


def under_way_from(num_envs: int, window: int = WINDOW) -> int:
    """After this many episodes, those still being played are too few to matter."""
    return max(window, 4 * num_envs)


def counted(steps: np.ndarray, lengths: np.ndarray, num_envs: int, window: int = WINDOW) -> np.ndarray:
    """The indices of the episodes whose mean is the score. The first ones may be left out of a run under way."""
    if len(steps) >= under_way_from(num_envs, window):
        return np.arange(len(steps) - window, len(steps))
    starts = steps - lengths * num_envs
    by_start = np.argsort(starts, kind="stable")
    starts = starts[by_start]
    ended_of_those_being_played = np.searchsorted(starts, starts, "right") - np.searchsorted(steps, starts, "right")
    # All envs start together, and to leave out some of those episodes would again be to choose by length.
    return by_start[ended_of_those_being_played >= num_envs][-max(window, num_envs) :]


def replaces_best(summary: dict[str, Any], best: dict[str, Any], num_envs: int) -> bool:
    """Given two checkpoints' summaries. An early score rests on few episodes, so any later checkpoint replaces it."""
    if best["return_mean"] is None or best["episodes"] < under_way_from(num_envs):
        return True
    under_way = summary["return_mean"] is not None and summary["episodes"] >= under_way_from(num_envs)
    return under_way and summary["return_mean"] > best["return_mean"]


def mean_of(values: np.ndarray) -> float:
    """Of those that are not NaN; NaN if there are none."""
    known = values[~np.isnan(values)]
    return float(known.mean()) if len(known) else np.nan
