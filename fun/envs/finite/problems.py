"""A problem is a shallow MDP with goals, written as the outcomes of each state and action."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from fun.envs.finite.grid import COMPASS, OFFSETS, Grid
from fun.envs.finite.mdp import MDP

WINDS = len(COMPASS)
STAND, MOVE = 0, 1


@dataclass(frozen=True)
class Problem:
    successors: np.ndarray  # [state, action, outcome]
    probabilities: np.ndarray  # [state, action, outcome]
    rewards: np.ndarray  # [goal, state, action, outcome]; the task's reward comes after the last goal's
    start: np.ndarray  # [state]: probabilities
    goal_names: tuple[str, ...]
    grid: Grid | None = None  # if set, the first states are its cells, each with `states_per_cell` in a row
    states_per_cell: int = 1

    def mdp(self, discount: float) -> MDP:
        states, actions, outcomes = self.successors.shape
        rows = np.repeat(np.arange(states), outcomes)
        transitions = tuple(
            sparse.csr_array(
                (self.probabilities[:, action].ravel(), (rows, self.successors[:, action].ravel())),
                shape=(states, states),
            )
            for action in range(actions)
        )
        expected = (self.rewards * self.probabilities).sum(axis=3)
        return MDP(transitions, expected[-1], expected[:-1], discount)


def compass_rewards(moves: np.ndarray) -> np.ndarray:
    """[direction, ...] for `moves` [..., 2]: 1 for a step that way, 0 for staying, −1 for any other move."""
    moved = moves.any(axis=-1)
    return np.stack([np.where((moves == offset).all(axis=-1), 1.0, -1.0) * moved for offset in OFFSETS])


def windy_maze(grid: Grid) -> Problem:
    """The state is cell · 4 + wind. The ant stands or moves with the wind, which is then drawn anew."""
    cell = np.repeat(np.arange(len(grid.cells)), WINDS)
    reached = np.stack([cell, grid.neighbours().ravel()], axis=1)  # [state, action]
    successors = reached[..., None] * WINDS + np.arange(WINDS)
    goal_rewards = compass_rewards(grid.cells[successors // WINDS] - grid.cells[cell, None, None])
    task_reward = np.broadcast_to(grid.goals[cell, None, None], successors.shape)
    start = grid.starts[cell]
    return Problem(
        successors,
        np.full(successors.shape, 1 / WINDS),
        np.concatenate([goal_rewards, task_reward[None]]),
        start / start.sum(),
        COMPASS,
        grid,
        WINDS,
    )


def random_problem(states: int, actions: int, outcomes: int, goals: int, seed: int) -> Problem:
    """The task pays a uniform amount per outcome. Goal g pays 1 for arriving in a state ≡ g mod `goals`."""
    rng = np.random.default_rng(seed)
    successors = rng.integers(states, size=(states, actions, outcomes))
    probabilities = rng.dirichlet(np.ones(outcomes), size=(states, actions))
    rewards = np.stack([*(successors % goals == g for g in range(goals)), rng.random(successors.shape)])
    names = tuple(f"goal {g}" for g in range(goals))
    return Problem(successors, probabilities, rewards, np.full(states, 1 / states), names)
