"""One step of an agent, over plain tensors: what `fun export` writes and what a `Policy` runs."""

import torch
from optree import tree_leaves, tree_structure
from torch import Tensor, nn

from fun.agents.base import Agent, Inputs


class RecurrentStep(nn.Module):
    """Every tensor has one row per env. The state is a single one, and an age of 0 makes the agent ignore it."""

    calm: Tensor

    def __init__(self, agent: Agent) -> None:
        super().__init__()
        self.agent = agent
        self.shapes = [(leaf.shape[0], leaf.shape[2]) for leaf in tree_leaves(agent.initial_state(1))]
        self.register_buffer("calm", agent.draw_noise(1, 1, torch.Generator(agent.device), explore=False))

    def first_inputs(self, envs: int) -> dict[str, Tensor]:
        """Zeros for each input of `forward`."""
        spaces = self.agent.spaces.parts
        with self.agent.device:
            return {
                "observation": torch.zeros(envs, *spaces.shape, dtype=getattr(torch, spaces.dtype.name)),
                "age": torch.zeros(envs, dtype=torch.int64),
                "previous_action": torch.zeros(envs, dtype=torch.int64),
                "previous_reward": torch.zeros(envs),
                "uniform": torch.zeros(envs),
                "state": torch.zeros(envs, sum(steps * size for steps, size in self.shapes)),
            }

    def forward(
        self,
        observation: Tensor,
        age: Tensor,
        previous_action: Tensor,
        previous_reward: Tensor,
        uniform: Tensor,
        state: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The logits, each critic's value and the next state. `uniform` decides whether an option ends."""
        envs = age.shape[0]
        noise = self.agent.exported_noise(self.calm.expand(1, envs, *self.calm.shape[2:]), uniform[None])
        pieces = zip(state.split([steps * size for steps, size in self.shapes], 1), self.shapes, strict=True)
        parts = (piece.reshape(envs, *shape).transpose(0, 1) for piece, shape in pieces)
        inputs = Inputs(observation[None], age[None], previous_action[None], previous_reward[None], noise)
        outputs, after = self.agent(inputs, tree_structure(self.agent.initial_state(1)).unflatten(parts))
        values = torch.stack(list(self.agent.values(outputs).values()), -1)
        # torch.export cannot load a file that unbinds an empty tensor.
        rows = [row for leaf in tree_leaves(after) if leaf.shape[0] for row in leaf]
        return outputs.logits[0], values[0], torch.cat(rows, 1)
