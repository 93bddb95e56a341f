"""The compiled loop in which all levels act and learn at once.

Level 0 is the lowest. A level's goal is the action of the level above; the top's is the task, which is
numbered after the last goal. With one level, this is flat Q-learning.
"""

from typing import NamedTuple

import numpy as np

from fun.tabular.jit import compiled

# What a level bootstraps from
BEST_ACTION = 0  # Q-learning
NEXT_ACTION = 1  # SARSA, and the critic of actor-critic
STATE_VALUE = 2  # TD(0), whose table is the column of action 0

Index = np.uint32


class World(NamedTuple):
    successors: np.ndarray  # [state, action, outcome]
    cumulative: np.ndarray  # [state, action, outcome]: probabilities, summed up to each outcome
    rewards: np.ndarray  # [goal, state, action, outcome]


class Tables(NamedTuple):
    """Each is [level, goal, state, action], as wide as the level with the most actions."""

    q: np.ndarray
    visits: np.ndarray
    step_sizes: np.ndarray
    cumulative: np.ndarray  # the policy, summed up to each action


class Rules(NamedTuple):
    actions: np.ndarray  # [level]: how many
    targets: np.ndarray  # [level]: what it bootstraps from
    discounts: np.ndarray  # [level]: also the chance that its episode goes on
    sum_discounts: np.ndarray  # [level]: of the rewards that its episode passes up; 1 for a plain sum
    step_decay: float
    restart: float


@compiled
def play(world: World, tables: Tables, rules: Rules, rng: np.random.Generator, steps: int) -> int:
    """Learns for at least `steps` steps of the world, and returns how many it took."""
    successors, outcome_cumulative, rewards = world
    q, visits, step_sizes, cumulative = tables
    actions, targets, discounts, sum_discounts, step_decay, restart = rules
    top, task = len(actions) - 1, len(rewards) - 1
    states, _, outcomes = successors.shape

    # The decision that each level has under way. Unsigned indices spare numba a check on each use.
    goal = np.zeros(top + 1, np.uint32)
    origin = np.zeros(top + 1, np.uint32)
    action = np.zeros(top + 1, np.uint32)
    gain = np.zeros(top + 1)
    weight = np.ones(top + 1)  # of this decision's rewards, in the sum that is passed up

    def pick(count: int) -> Index:
        return np.uint32(rng.random() * count)

    def choose(level: int, g: Index, x: Index) -> Index:
        u, a = rng.random(), 0
        for i in range(actions[level] - 1):
            a += u >= cumulative[level, g, x, i]
        return np.uint32(a)

    def learn(level: int, g: Index, x: Index, a: Index, reward: float, y: Index) -> Index:
        """One update from x to y. Returns the action to take in y."""
        following = choose(level, g, y)
        future = q[level, g, y, 0]
        if targets[level] == BEST_ACTION:
            for i in range(1, actions[level]):
                future = max(future, q[level, g, y, i])
        elif targets[level] == NEXT_ACTION:
            future = q[level, g, y, following]
        else:
            a = np.uint32(0)
        entry = level, g, x, a
        q[entry] += step_sizes[entry] * (reward + discounts[level] * future - q[entry])
        visits[entry] += 1
        # Falls like n^−decay, and costs a division in place of a power.
        step_sizes[entry] *= visits[entry] / (visits[entry] + step_decay)
        return following

    def act(head: int, x: Index) -> tuple[Index, int]:
        """The lowest level's episode, or one step if nobody commands it. Returns its end and length."""
        g, a, own_weight, length = goal[0], action[0], 1.0, 0
        while True:
            u, k = rng.random(), 0
            for i in range(outcomes - 1):
                k += u >= outcome_cumulative[x, a, i]
            y = successors[x, a, k]
            share = own_weight
            for level in range(1, head + 1):
                gain[level] += share * rewards[goal[level], x, a, k]
                share *= weight[level]
            a = learn(0, g, x, a, rewards[g, x, a, k], y)
            length += 1
            if head == 0:
                action[0] = a
                return y, length
            if rng.random() >= discounts[0]:
                return x, length  # τ + 1 rewards, but τ moves: the last one is taken back
            x, own_weight = y, own_weight * sum_discounts[0]

    def report(head: int, x: Index) -> tuple[int, Index]:
        """Levels learn from the bottom up, until one goes on. Returns that level and its state."""
        for level in range(1, head + 1):
            action[level] = learn(level, goal[level], origin[level], action[level], gain[level], x)
            if level < head and rng.random() < discounts[level]:
                weight[level] *= sum_discounts[level]
                return level, x
            if level < head:
                x = origin[level]
        return head, x

    def decide(head: int, x: Index) -> tuple[Index, int]:
        """One decision of level `head`, carried out by those below. Returns its end and length."""
        level, length = head, 0
        while level < head or length == 0:
            origin[level], gain[level] = x, 0.0
            for below in range(level - 1, -1, -1):
                goal[below], origin[below], gain[below], weight[below] = action[below + 1], x, 0.0, 1.0
                action[below] = choose(below, goal[below], x)
            x, episode_length = act(head, x)
            length += episode_length
            level, x = report(head, x)
        return x, length

    taken = 0
    while taken < steps:
        # Each level gets an exploring start, so every entry is visited however greedy the policies become.
        for head in range(top + 1):
            state, action[head] = pick(states), pick(actions[head])
            goal[head] = task if head == top else pick(task)
            while True:
                state, length = decide(head, state)
                taken += length
                if head < top or taken >= steps or rng.random() < restart:
                    break
    return taken
