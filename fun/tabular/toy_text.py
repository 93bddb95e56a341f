"""Gymnasium's toy-text envs as problems, from the transition table that they publish."""

from typing import Any

import gymnasium
import numpy as np

from fun.envs.finite.grid import COMPASS, Grid
from fun.envs.finite.problems import Problem, compass_rewards
from fun.errors import UserError, near_matches

FAMILIES = ("FrozenLake", "CliffWalking", "Taxi")
LANDMARKS = ("red", "green", "yellow", "blue")
ILLEGAL_TAXI_REWARD = -10


def toy_text_problem(env_id: str) -> Problem:
    """An episode's end leads to one extra state, which pays nothing and is never left."""
    env: Any = gymnasium.make(_registered_id(env_id)).unwrapped
    probabilities, successors, reward, ended = _outcomes(env.P)
    states = len(successors)
    names: tuple[str, ...]
    if hasattr(env, "locs"):
        passenger = np.array([list(env.decode(state))[2] for state in range(states)])[successors]
        at_landmark = np.stack([passenger == landmark for landmark in range(len(LANDMARKS))])
        goal_rewards = np.where(reward == ILLEGAL_TAXI_REWARD, -1.0, at_landmark)
        names, grid = tuple(f"passenger to {name}" for name in LANDMARKS), None
    else:
        shape = env.desc.shape if hasattr(env, "desc") else env.shape
        cells = np.argwhere(np.ones(shape))
        goal_rewards = compass_rewards(cells[successors] - cells[:, None, None])
        # On these maps the goal is the last cell.
        names, grid = (
            COMPASS,
            Grid(shape, cells, np.arange(states) == states - 1, env.initial_state_distrib > 0),
        )
    one_more = ((0, 1), (0, 0), (0, 0))
    return Problem(
        np.pad(np.where(ended, states, successors), one_more, constant_values=states),
        np.pad(probabilities, one_more, mode="edge"),
        np.pad(np.concatenate([goal_rewards, reward[None]]), ((0, 0), *one_more)),
        np.append(env.initial_state_distrib, 0),
        names,
        grid,
    )


def _registered_id(typed: str) -> str:
    """Any case will do, and the version may be left out."""
    specs = [spec for spec in gymnasium.registry.values() if not spec.namespace and spec.name.startswith(FAMILIES)]
    for spec in specs:
        if typed.lower() in (spec.id.lower(), spec.name.lower()):
            return spec.id
    known = [spec.id for spec in specs]
    choices = ", ".join(["maze", "random", *known])
    raise UserError(f"There is no problem {typed!r}. Choose from {choices}.{near_matches(typed, known)}")


def _outcomes(table: dict[int, dict[int, list[tuple]]]) -> tuple[np.ndarray, ...]:
    """Probability, next state, reward and end, each [state, action, outcome]. Padding has probability 0."""
    most = max(len(outcomes) for actions in table.values() for outcomes in actions.values())
    columns = np.zeros((len(table), len(table[0]), most, 4))
    for state, actions in table.items():
        for action, outcomes in actions.items():
            columns[state, action, : len(outcomes)] = outcomes
    return columns[..., 0], columns[..., 1].astype(int), columns[..., 2], columns[..., 3] > 0
