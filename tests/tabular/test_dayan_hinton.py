import numpy as np
import pytest

from fun.envs.finite.grid import COMPASS, parse_map, read_map
from fun.errors import UserError
from fun.tabular.dayan_hinton import BARRIER_MAP, DayanHintonStudy, goal_distances, judge, span_means
from fun.tabular.managers import SEARCH, cover, empty_tables, play_episodes


def train(grid, feudal, episodes=3000):
    maze, rng = cover(grid, feudal), np.random.default_rng(0)
    q, starts = empty_tables(maze), rng.integers(len(grid.cells), size=episodes)
    return maze, q, starts, play_episodes(maze, q, starts, 1.0, 0.03, 2, rng)


def test_squares_halve_down_to_cells():
    maze = cover(parse_map("G....\n....."), feudal=True)
    assert maze.sides.tolist() == [4, 2, 1]
    assert [len(set(squares)) for squares in maze.squares] == [2, 3, 10]


@pytest.mark.parametrize("feudal", [False, True])
def test_the_compiled_loop_does_what_its_python_does(feudal):
    maze = cover(read_map(BARRIER_MAP), feudal)
    tables = empty_tables(maze), empty_tables(maze)
    for loop, q in zip((play_episodes, play_episodes.py_func), tables, strict=True):
        loop(maze, q, np.arange(5), 1.0, 0.03, 2, np.random.default_rng(0))
    assert tables[0].any() and np.array_equal(*tables)


def test_flat_q_learning_learns_the_distances():
    grid = read_map(BARRIER_MAP)
    maze, q, _, _ = train(grid, feudal=False)
    assert (-q[0, maze.squares[0], SEARCH, :SEARCH].max(axis=1)).tolist() == goal_distances(grid).tolist()


def test_the_hierarchy_learns_short_paths():
    grid = read_map(BARRIER_MAP)
    _, _, starts, lengths = train(grid, feudal=True)
    shortest = goal_distances(grid)[starts]
    assert (lengths >= shortest).all()
    assert lengths[-500:].mean() < 1.25 * shortest[-500:].mean()


def test_the_lowest_managers_obey_even_commands_that_lead_away_from_the_goal():
    grid = parse_map("G.......\n" + "........\n" * 7)
    maze, rng = cover(grid, feudal=True), np.random.default_rng(0)
    q = empty_tables(maze)
    for _ in range(300):
        q[:-1] = 0  # managers that know nothing give all kinds of commands
        play_episodes(maze, q, rng.integers(64, size=1), 1.0, 0.03, 2, rng)
    inner = ((grid.cells >= 2) & (grid.cells < 6)).all(axis=1)
    for command in range(len(COMPASS)):
        assert (q[-1, maze.squares[-1, inner], command, :SEARCH].argmax(axis=1) == command).all()


@pytest.mark.parametrize(
    ("feudal", "verdicts"),
    [([200, 50, 5], [True, True]), ([200, 50, 12], [True, False]), ([50, 20, 5], [False, True])],
)
def test_each_claim_can_hold_or_fail(feudal, verdicts):
    noise = np.random.default_rng(0).normal(size=(2, 100, 3))
    assert [claim.holds for claim in judge(noise[0] + feudal, noise[1] + [100, 30, 10])] == verdicts


def test_a_lead_within_the_noise_does_not_count():
    feudal = np.array([[1.0, 4.0], [1.0, 14.0]])
    assert not judge(feudal, np.full((2, 2), 10.0))[1].holds


def test_spans():
    assert span_means(np.array([[1, 2, 3, 5, 9]]), np.array([1, 2, 4, 5])).tolist() == [[1, 2, 4, 9]]


def test_a_goal_that_cannot_be_reached_is_refused(configure, map_file):
    with pytest.raises(UserError, match="no path"):
        DayanHintonStudy(configure("study=dayan_hinton", f"map={map_file('S.#G')}"))
