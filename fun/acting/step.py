"""One step of an agent, over plain tensors: what `fun export` writes."""

from typing import Any

import numpy as np
import torch
from optree import tree_leaves, tree_structure
from torch import Tensor, nn

from fun.agents.base import Agent
from fun.agents.experience import Inputs

Results = tuple[Tensor, Tensor, Tensor]


class RecurrentStep(nn.Module):
    """Every tensor has one row per env. The state is a single one, and an age of 0 makes the agent ignore it."""

    calm: Tensor

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent
        self.layout = [(leaf.shape[0], leaf.shape[2], leaf.dtype) for leaf in tree_leaves(agent.initial_state(1))]
        self.sizes = [steps * size for steps, size, _ in self.layout]
        self.register_buffer("calm", agent.draw_noise(1, 1, torch.Generator(agent.device), explore=False))

    def observation_spaces(self) -> dict[str, Any]:
        """By the names of the inputs."""
        return {"observation": self.agent.spaces.observation}

    def first_inputs(self, envs: int) -> dict[str, Tensor]:
        """Zeros for each input of `forward`."""
        arrays = {
            **{name: np.zeros((envs, *space.shape), space.dtype) for name, space in self.observation_spaces().items()},
            "age": np.zeros(envs, np.int64),
            "previous_action": self.agent.head.blank(envs),
            "previous_reward": np.zeros(envs, np.float32),
            "uniform": np.zeros(envs, np.float32),
            "state": np.zeros((envs, sum(self.sizes)), np.float32),
        }
        return {name: torch.tensor(array, device=self.agent.device) for name, array in arrays.items()}

    def forward(
        self,
        observation: Any,
        age: Tensor,
        previous_action: Tensor,
        previous_reward: Tensor,
        uniform: Tensor,
        state: Tensor,
    ) -> Results:
        """The logits, each critic's value and the next state. `uniform` decides whether an option ends."""
        outputs, after = self.advance(observation, age, previous_action, previous_reward, uniform, state)
        values = torch.stack(list(self.agent.values(outputs).values()), -1)
        # torch.export cannot load a file that unbinds an empty tensor.
        rows = [row.float() for leaf in tree_leaves(after) if leaf.shape[0] for row in leaf]
        return outputs.logits[0], values[0], torch.cat(rows, 1) if rows else state.clone()

    def advance(self, *given: Any) -> tuple[Any, Any]:
        """The agent's own outputs and state, for the inputs of `forward`."""
        observation, age, previous_action, previous_reward, uniform, state = given
        envs = age.shape[0]
        noise = self.agent.exported_noise(self.calm.expand(1, envs, *self.calm.shape[2:]), uniform[None])
        pieces = zip(state.split(self.sizes, 1) if self.sizes else (), self.layout, strict=True)
        leaves = (piece.reshape(envs, steps, size).transpose(0, 1).to(dtype) for piece, (steps, size, dtype) in pieces)
        seen = (
            {key: part[None] for key, part in observation.items()}
            if isinstance(observation, dict)
            else observation[None]
        )
        inputs = Inputs(seen, age[None], previous_action[None], previous_reward[None], noise)
        return self.agent(inputs, tree_structure(self.agent.initial_state(1)).unflatten(leaves))

    def nested(self, *inputs: Tensor) -> tuple[Any, ...]:
        """The inputs with the observation as one."""
        return inputs


class DictStep(RecurrentStep):
    """Each part of a dict observation is an input of its own, as ONNX has no dicts."""

    def observation_spaces(self) -> dict[str, Any]:
        return {f"observation.{key}": space for key, space in self.agent.spaces.parts.items()}

    def nested(self, *inputs: Tensor) -> tuple[Any, ...]:
        keys = list(self.agent.spaces.parts)
        return dict(zip(keys, inputs[: len(keys)], strict=True)), *inputs[len(keys) :]

    def forward(self, *inputs: Tensor) -> Results:
        return super().forward(*self.nested(*inputs))


def step_of(agent: Agent) -> RecurrentStep:
    return DictStep(agent) if isinstance(agent.spaces.parts, dict) else RecurrentStep(agent)
