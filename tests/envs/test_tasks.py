"""A scripted player that sees only observations reaches each task's best score."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from fun.envs.tasks.corridors import FORWARD, LEFT, RIGHT
from fun.envs.tasks.sources import TASKS

NORTH, EAST, SOUTH, WEST = range(4)


def compass(seen, memory):
    return seen[2:].argmax()


def t_maze(seen, memory):
    _, at_junction, _, left, right, _ = seen
    if left or right:
        memory["turn"] = RIGHT if right > left else LEFT
    return memory.get("turn", LEFT) if at_junction else FORWARD


def non_match(seen, memory):
    at_junction, (sample, on_the_right) = seen[1], seen[6:]
    memory["sample"] = sample or memory.get("sample")
    return (LEFT if on_the_right == memory["sample"] else RIGHT) if at_junction else FORWARD


def water_maze(seen, memory):
    x, y = np.rint(seen[:2] * 5)
    if seen[2]:
        memory["platform"] = x, y
    memory["cornered"] = memory.get("cornered") or (x, y) == (0, 0)
    if "platform" not in memory and memory["cornered"]:
        return EAST if y == (0 if x % 2 else 4) else (SOUTH if x % 2 else NORTH)
    to_x, to_y = memory.get("platform", (0, 0))
    return EAST if x < to_x else WEST if x > to_x else NORTH if y < to_y else SOUTH


def mean_score(task, player, count=400):
    seen, memories = task.reset(np.arange(count)), [{} for _ in range(count)]
    score, playing = np.zeros(count), np.ones(count, bool)
    while playing.any():
        step = task.step(np.array([player(*pair) for pair in zip(seen, memories, strict=True)]))
        score, playing, seen = score + step.reward * playing, playing & ~step.ended, step.observation
    return score.mean()


@pytest.mark.parametrize(
    ("player", "parameters", "tolerance"),
    [
        (compass, {}, 0),
        (t_maze, {}, 0.08),
        (t_maze, {"min_length": 2}, 0.08),
        (non_match, {}, 0),
        (water_maze, {}, 0),
    ],
)
def test_the_best_score_is_reached(player, parameters, tolerance):
    task = TASKS[player.__name__](400, **parameters)
    assert mean_score(task, player) == pytest.approx(task.best_score, abs=tolerance)


@pytest.mark.parametrize("player", [t_maze, non_match])
def test_without_memory_a_corridor_is_a_coin_toss(player):
    task = TASKS[player.__name__](400)
    assert mean_score(task, lambda seen, _: player(seen, {})) == pytest.approx(task.trials / 2, abs=0.3)


@pytest.mark.parametrize("name", ["Compass", "TMaze", "NonMatch", "WaterMaze"])
def test_gymnasium_accepts_the_task(name):
    check_env(gym.make(f"fun/{name}-v0").unwrapped)


@pytest.mark.parametrize("name", TASKS)
def test_a_restored_task_goes_on_identically(name):
    first, second, random = TASKS[name](3), TASKS[name](3), np.random.default_rng(0)
    first.reset(np.arange(3))
    for t in range(400):
        if t == 50:
            second.restore(first.snapshot())
        actions = random.integers(first.spaces.action.n, size=3)
        step = first.step(actions)
        if t >= 50:
            np.testing.assert_equal(second.step(actions), step)
