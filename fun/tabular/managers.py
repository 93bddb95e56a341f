"""Dayan and Hinton's feudal Q-learning on a grid maze without wind, as a compiled loop.

Level 0 is the coarsest, and the last has one manager per cell. A manager knows only its square and its
command. Its Q is minus the steps that the command will still take. The last level alone is flat Q-learning.
"""

from typing import NamedTuple

import numpy as np

from fun.envs.finite.grid import COMPASS, Grid
from fun.tabular.jit import compiled

SEARCH = len(COMPASS)  # the command after the four directions: find the goal within this square
FINE = 4  # in steps per cell of the square's side
MOST_STEPS = 100_000  # of an episode


class Maze(NamedTuple):
    neighbours: np.ndarray  # [cell, direction]
    goals: np.ndarray  # [cell], bool
    squares: np.ndarray  # [level, cell]: the manager in charge
    sides: np.ndarray  # [level]: of a square, in cells


def cover(grid: Grid, feudal: bool) -> Maze:
    """Squares of ..., 4, 2 and 1 cells a side. The one manager of the whole maze could only say SEARCH."""
    levels = max(1, (max(grid.shape) - 1).bit_length()) if feudal else 1
    sides = 2 ** np.arange(levels)[::-1]
    rows, columns = grid.cells.T[:, None] // sides[:, None]
    return Maze(grid.neighbours(), grid.goals, rows * grid.shape[1] + columns, sides)


def empty_tables(maze: Maze) -> np.ndarray:
    """[level, square, command received, command given]"""
    return np.zeros((len(maze.sides), maze.squares.max() + 1, SEARCH + 1, SEARCH + 1))


@compiled
def play_episodes(
    maze: Maze,
    q: np.ndarray,
    starts: np.ndarray,
    step_size: float,
    temperature: float,
    patience: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """Learns in one episode from each of `starts`, and returns their lengths."""
    neighbours, goals, squares, sides = maze
    finest = len(sides) - 1
    # commands[level] is what that level received, and commands[level + 1] what it gave.
    commands = np.full(finest + 2, SEARCH)
    origin, given_at, decisions = np.zeros((3, finest + 1), np.int64)
    weights = np.zeros(SEARCH + 1)

    def options(level: int, cell: int) -> np.ndarray:
        return q[level, squares[level, cell], commands[level], : SEARCH if level == finest else SEARCH + 1]

    def choose(level: int, cell: int) -> int:
        values, total = options(level, cell), 0.0
        best = values.max()
        for i, value in enumerate(values):
            total += np.exp((value - best) / temperature)
            weights[i] = total
        return int(np.searchsorted(weights[: len(values) - 1], rng.random() * total, side="right"))

    def crossed(level: int, cell: int) -> bool:
        return level >= 0 and squares[level, cell] != squares[level, origin[level]]

    lengths = np.zeros(len(starts), np.int64)
    for episode, cell in enumerate(starts):
        steps, level = 0, 0
        while not goals[cell] and steps < MOST_STEPS:
            for idle in range(level, finest + 1):
                origin[idle], given_at[idle] = cell, steps
                decisions[idle] = 1 if idle > level else decisions[idle] + 1
                commands[idle + 1] = choose(idle, cell)
            direction = commands[-1]
            cell = neighbours[cell, direction]
            steps, served = steps + 1, True
            # From the bottom up, each level whose own command has ended learns from it.
            for level in range(finest, -1, -1):
                left, found = crossed(level - 1, cell), goals[cell]
                values, given = options(level, origin[level]), commands[level + 1]
                # Reward hiding: only obedience counts, even where disobedience finds the goal.
                obeyed = commands[level] == (direction if left else SEARCH)
                if not (left or found):
                    future = options(level, cell).max()
                elif obeyed:
                    future = 0.0
                else:
                    future = values.max() - FINE * sides[level]  # starting anew, so giving up never pays
                cut_short = found and not left and not obeyed
                if served and not cut_short:
                    error = given_at[level] - steps + future - values[given]
                    # Not through `values`: numba 0.68 drops a write to that view as dead code.
                    q[level, squares[level, origin[level]], commands[level], given] += step_size * error
                # What a disobedient manager brings about says nothing of the commands above it.
                served = served and (obeyed or not left)
                if not (left or found or decisions[level] >= patience):
                    break
        lengths[episode] = steps
    return lengths
