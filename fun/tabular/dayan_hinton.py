"""Dayan and Hinton's claim: feudal Q-learning starts more slowly than flat Q-learning, then overtakes it."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra
from tqdm import trange

from fun.envs.finite.grid import Grid, read_map
from fun.errors import UserError
from fun.tabular import pictures
from fun.tabular.config import TabularConfig
from fun.tabular.managers import cover, empty_tables, play_episodes
from fun.tabular.report import Claim, Curve, Report

STANDARD_ERRORS = 3  # a lead must be this clear to count
BARRIER_MAP = Path(__file__).with_name("maps") / "barrier.txt"


def goal_distances(grid: Grid) -> np.ndarray:
    """[cell]: steps to the nearest goal; infinite where walls are in the way."""
    neighbours = grid.neighbours()
    cells, directions = neighbours.shape
    moves = sparse.csr_array((np.ones(neighbours.size), (np.repeat(np.arange(cells), directions), neighbours.ravel())))
    return dijkstra(moves, indices=np.flatnonzero(grid.goals), unweighted=True, min_only=True)


class DayanHintonStudy:
    def __init__(self, config: TabularConfig) -> None:
        self.seed, self.config = config.seed, config.dayan_hinton
        self.grid = read_map(BARRIER_MAP if config.map is None else config.map)
        self.distances = goal_distances(self.grid)
        self.starts = np.flatnonzero(self.grid.starts & ~self.grid.goals & np.isfinite(self.distances))
        if not len(self.starts):
            raise UserError(f"On the map {config.map}, no path leads from a start to a goal.")

    def episode_lengths(self, feudal: bool) -> np.ndarray:
        """[run, episode]. Both learners meet the same starts."""
        config, maze = self.config, cover(self.grid, feudal)
        settings = config.step_size, config.temperature, config.patience
        lengths = []
        for run in trange(config.runs, desc="feudal" if feudal else "flat", leave=False, disable=None):
            rng = np.random.default_rng([self.seed, run])
            starts = rng.choice(self.starts, config.episodes)
            lengths.append(play_episodes(maze, empty_tables(maze), starts, *settings, rng))
        return np.array(lengths)

    def run(self) -> Report:
        feudal, flat = self.episode_lengths(feudal=True), self.episode_lengths(feudal=False)
        episodes = np.arange(1, self.config.episodes + 1)
        curves = {
            "feudal_steps": Curve(episodes, feudal.mean(axis=0)),
            "flat_steps": Curve(episodes, flat.mean(axis=0)),
        }
        shortest = float(self.distances[self.starts].mean())
        ends = np.unique(np.minimum(2 ** np.arange(len(episodes).bit_length() + 1), len(episodes)))
        feudal_spans, flat_spans = span_means(feudal, ends), span_means(flat, ends)
        figures = {
            "q_error": None,
            "steps": int(feudal.sum()),
            "shortest_steps": shortest,
            "span_ends": ends.tolist(),
            "feudal_steps": feudal_spans.mean(axis=0).tolist(),
            "flat_steps": flat_spans.mean(axis=0).tolist(),
        }
        picture = partial(pictures.episodes, curves, shortest)
        return Report(judge(feudal_spans, flat_spans), [], figures, curves, {"episodes": picture})


def span_means(lengths: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """[run, span]: the mean length of the episodes after one end and up to the next."""
    return np.stack([span.mean(axis=1) for span in np.split(lengths, ends[:-1], axis=1)], axis=1)


def judge(feudal: np.ndarray, flat: np.ndarray) -> list[Claim]:
    """From the mean lengths [run, span]."""

    def cautious_ratio(faster: np.ndarray, slower: np.ndarray) -> np.ndarray:
        margin = STANDARD_ERRORS * (faster - slower).std(axis=0, ddof=1) / np.sqrt(len(faster))
        return (faster.mean(axis=0) + margin) / slower.mean(axis=0)

    at_first, later = cautious_ratio(flat, feudal)[0], cautious_ratio(feudal, flat)[1:].min()
    return [
        Claim("starts_slower", "flat's steps over feudal's, in the first episode", float(at_first), 1),
        Claim("overtakes", "feudal's steps over flat's, in feudal's best later span", float(later), 1),
    ]
