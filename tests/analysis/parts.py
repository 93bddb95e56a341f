"""A user's own envs, agents and network. The envs' ids are `tests.analysis.parts:NAME-v0`."""

from typing import NamedTuple

import gymnasium as gym
import numpy as np
import torch
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from torch import nn

from fun.agents import Agent, FeudalAgent

ACTIONS = {
    "choice": lambda: Discrete(3, start=-1),
    "choices": lambda: Dict(arm=MultiDiscrete([2, 3], start=[5, -1]), grip=Discrete(2)),
    "switches": lambda: MultiBinary([2, 2]),
    "box": lambda: Box(np.array([[0, -np.inf]], np.float32), np.array([[10, np.inf]], np.float32)),
}


class Coin(gym.Env):
    """One step that always looks the same, and pays `prize` half the time."""

    action_space = Discrete(2)

    def __init__(self, prize=1, size=1):
        self.prize, self.observation_space = prize, Box(0, 1, (size,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.observation_space.low, {}

    def step(self, action):
        won = self.np_random.random() < 0.5
        return self.observation_space.low, self.prize * won, True, False, {"is_success": won}


class Uneven(gym.Env):
    """Lasts for a random number of steps, and pays each action's number. `steps` counts over all instances."""

    observation_space, action_space, steps = Box(0, 1, (2,)), Discrete(3), 0

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.left = self.length = self.np_random.choice([2, 3, 5, 60], p=[0.3, 0.3, 0.3, 0.1])
        return self.np_random.random(2, np.float32), {}

    def step(self, action):
        Uneven.steps, self.left = Uneven.steps + 1, self.left - 1
        return self.np_random.random(2, np.float32), action, not self.left, False, {"length": self.length}


class Workshop(gym.Env):
    """Shows a picture, a grid and a vector for four steps, and fails on an action that it does not allow."""

    def __init__(self, actions):
        self.action_space, self.masks = ACTIONS[actions](), actions == "choice"
        picture, codes = Box(0, 255, (20, 24, 3), np.uint8), MultiDiscrete(np.full((4, 4, 2), 5))
        self.observation_space = Dict({"front view": picture, "grid": codes, "speed": Box(-1, 1, (2,))})

    def look(self):
        self.mask = np.roll([1, 1, 0], self.np_random.integers(3)).astype(np.int8)
        return self.observation_space.sample(), {"action_mask": self.mask} if self.masks else {}

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.observation_space.seed(int(self.np_random.integers(2**31)))
        self.t = 0
        return self.look()

    def step(self, action):
        assert self.action_space.contains(action) and (not self.masks or self.mask[action + 1])
        self.t += 1
        seen, info = self.look()
        return seen, self.np_random.random(), self.t == 4, False, info


for env in (Coin, Uneven, Workshop):
    gym.register(f"{env.__name__}-v0", env)


def own(name, *overrides, **kwargs):
    arguments = [f"+env.kwargs.{key}={value}" for key, value in kwargs.items()]
    small = ["env.num_envs=2", "agent.width=8", "rollout=12", "steps=24"]
    return ["env=gym", f"env.id={__name__}:{name}-v0", *arguments, *small, *overrides]


class ReflexOutputs(NamedTuple):
    logits: torch.Tensor
    worth: torch.Tensor


class Reflex(Agent):
    """Has no state, and a critic under a name of its own."""

    def __init__(self, config, spaces):
        super().__init__(config, spaces)
        self.out = nn.Linear(config.width, self.head.size + 1)

    def forward(self, inputs, state):
        scores = self.out(self.perceive(inputs))
        return ReflexOutputs(self.head(scores[..., 1:], inputs.action_mask), scores[..., 0]), state

    def values(self, outputs):
        return {"task": outputs.worth}

    def streams(self, *given):
        return [stream._replace(name="task") for stream in super().streams(*given)]


class Unsteerable(FeudalAgent):
    def forward(self, inputs, state):
        return super().forward(inputs, state)


class SpeedOnly(nn.Linear):
    def __init__(self, observation_space, features):
        super().__init__(2, features)

    def forward(self, observations):
        return super().forward(observations["speed"])


class Branching(nn.Linear):
    def __init__(self, observation_space, features):
        super().__init__(observation_space.shape[0], features)

    def forward(self, observations):
        return super().forward(observations if observations.sum() > 0 else -observations)


REFLEX = [f"agent._target_={__name__}.Reflex", f"agent.perception._target_={__name__}.SpeedOnly"]
