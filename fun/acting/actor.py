"""An agent in the middle of some episodes: what it remembers, and how it picks its actions."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from optree import tree_map
from torch import Tensor

from fun.agents import Agent, Inputs
from fun.envs.spaces import Observation
from fun.system.graphs import graphed_if
from fun.system.hardware import upload


class Actor:
    """Knows no env. Call `begin`, and then `act` and `rewarded` in turn."""

    def __init__(self, agent: Agent, count: int, clip_rewards: bool, graphs: bool = False) -> None:
        self.agent, self.count, self.device = agent, count, agent.device
        self.largest_reward = 1 if clip_rewards else np.inf
        self.forward: Callable[[Inputs, Any], tuple[Any, Any]] = agent  # an experiment may put in its own
        self._graphs, self._choose = graphs, graphed_if(graphs, self.choose)

    def begin(self) -> None:
        self.state = self.agent.initial_state(self.count)
        self.age = np.zeros(self.count, np.int64)
        self.action = self.agent.head.blank(self.count)
        self.reward = np.zeros(self.count, np.float32)

    def inputs(self, observation: Observation, noise: Tensor, envs: slice | np.ndarray = slice(None)) -> Inputs:
        """What the agent sees, as [1, B, …]. The observation and the noise are those of `envs`."""
        arrays: Any = (observation, self.age[envs], self.action[envs], self.reward[envs])
        return Inputs._make([*tree_map(lambda array: upload(array[None], self.device), arrays), noise])

    def draw_calm_noise(self, generator: torch.Generator, greedy: bool) -> tuple[Tensor, Tensor]:
        """For one step outside training: the agent's noise, without exploration, and that of the actions."""
        noise = self.agent.draw_noise(1, self.count, generator, explore=False)
        return noise, self.agent.head.draw_noise((self.count,), generator) * (not greedy)

    @torch.inference_mode()
    def choose(self, inputs: Inputs, state: Any, action_noise: Tensor) -> tuple[Tensor, Any, Any]:
        outputs, state = self.forward(inputs, state)
        if self._graphs:  # a state that is a view of an argument would be overwritten by the next call's
            state = tree_map(torch.clone, state)
        return self.agent.head.choose(outputs.logits[0], action_noise), outputs, state

    def act(self, inputs: Inputs, action_noise: Tensor) -> Any:
        """Sets `action`, and returns the agent's outputs."""
        action, outputs, self.state = self._choose(inputs, self.state, action_noise)
        self.action = action.cpu().numpy()
        return outputs

    def rewarded(self, reward: np.ndarray) -> None:
        self.reward = reward.clip(-self.largest_reward, self.largest_reward).astype(np.float32)
        self.age = self.age + 1
