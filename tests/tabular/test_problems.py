import gymnasium
import numpy as np
import pytest

from fun.envs.finite.grid import COMPASS, parse_map
from fun.envs.finite.problems import MOVE, STAND, windy_maze
from fun.tabular.hierarchy import optimal_goal_q
from fun.tabular.toy_text import toy_text_problem


@pytest.mark.parametrize(
    ("cell", "wind", "action", "reached", "rewards"),
    [  # the rewards of north, south, east, west and the task
        (0, "east", MOVE, 1, [-1, -1, 1, -1, 0]),
        (0, "south", MOVE, 2, [-1, 1, -1, -1, 0]),
        (0, "east", STAND, 0, [0, 0, 0, 0, 0]),
        (0, "north", MOVE, 0, [0, 0, 0, 0, 0]),
        (1, "south", MOVE, 1, [0, 0, 0, 0, 0]),
        (1, "west", MOVE, 0, [-1, -1, -1, 1, 0]),
        (2, "north", MOVE, 0, [1, -1, -1, -1, 1]),
        (2, "north", STAND, 2, [0, 0, 0, 0, 1]),
    ],
)
def test_the_windy_maze(cell, wind, action, reached, rewards):
    mdp, state = windy_maze(parse_map("..\nG#")).mdp(0.9), 4 * cell + COMPASS.index(wind)
    assert mdp.transitions[action].toarray()[state].tolist() == [0.25 * (s // 4 == reached) for s in range(12)]
    assert [*mdp.goal_rewards[:, state, action], mdp.reward[state, action]] == rewards


@pytest.mark.parametrize("name", ["FrozenLake", "FrozenLake8x8", "CliffWalking", "Taxi"])
def test_toy_text_values_equal_value_iteration_on_the_published_table(name):
    env_id = next(spec.id for spec in gymnasium.registry.values() if spec.name == name)
    table = gymnasium.make(env_id).unwrapped.P
    values = [0.0] * len(table)
    for _ in range(100):
        values = [
            max(sum(p * (r + 0.8 * values[y] * (not end)) for p, y, r, end in a) for a in table[x].values())
            for x in range(len(table))
        ]
    for typed in name.lower(), env_id:
        found = toy_text_problem(typed).mdp(0.8).optimal_q().max(axis=1)
        np.testing.assert_allclose(found, [*values, 0], atol=1e-7)


def test_compass_goals_on_the_cliff():
    mdp = toy_text_problem("CliffWalking").mdp(0.9)
    up, right, down, left = range(4)
    assert mdp.goal_rewards[:, 13].argmax(axis=1).tolist() == [up, down, right, left]


def test_a_taxi_goal_brings_the_passenger_to_its_landmark():
    problem = toy_text_problem("Taxi")
    env = gymnasium.make(next(i for i in gymnasium.registry if i.startswith("Taxi"))).unwrapped
    for landmark, q in enumerate(optimal_goal_q(problem.mdp(0.9))[:3]):
        state = env.encode(2, 2, (landmark + 1) % 3, 3)
        for _ in range(40):
            state = problem.successors[state, q[state].argmax(), 0]
        assert list(env.decode(state))[2] == landmark
