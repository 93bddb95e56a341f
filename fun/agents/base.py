"""What the trainer knows about an agent, and the parts that all agents share."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from fun.config import AgentConfig
from fun.envs.interface import Spaces
from fun.nets.moments import Standardiser
from fun.nets.perception import ImagePerception, VectorPerception
from fun.objectives.actor_critic import (
    entropy,
    explained_variance,
    generalised_advantage,
    log_probability,
    policy_gradient_loss,
    value_loss,
)
from fun.trees import tree_map

ADVANTAGE_SIZE = 0.5
ADVANTAGE_MEMORY = 100  # updates

Metrics = dict[str, Tensor]


class Inputs(NamedTuple):
    """What an agent sees, as [T, B, …]."""

    observation: Tensor
    age: Tensor  # steps since the episode began
    previous_action: Tensor
    previous_reward: Tensor
    noise: Tensor  # from `draw_noise`; as an input, it makes a replay repeat what was acted


class Rollout(NamedTuple):
    """T steps of experience, as [T, B, …]."""

    state: Any  # before the first step
    inputs: Inputs  # T + 1 steps: the last is for the bootstrap
    action: Tensor
    reward: Tensor
    ended: Tensor  # game over or time limit: the next step is in a new episode
    died: Tensor  # game over or a lost life: the return ends here
    final: Any  # where `ended`, the agent's outputs for the episode's final observation

    def before_and_after(self, outputs: Any) -> tuple[Any, Any]:
        """Splits the outputs for `inputs` into those at each step, and those where its action led."""

        def after(output: Tensor, final: Tensor) -> Tensor:
            ended = self.ended.view(*self.ended.shape, *[1] * (output.dim() - 2))
            return torch.where(ended, final, output[1:].detach())

        return tree_map(lambda output: output[:-1], outputs), tree_map(after, outputs, self.final)


class Agent(nn.Module, ABC):
    """Outputs are a named tuple with at least `logits`. A state is a nested tuple of [steps, B, …] tensors."""

    def __init__(self, config: AgentConfig, spaces: Spaces) -> None:
        super().__init__()
        self.config, self.spaces = config, spaces
        common = (spaces.shape, config.width, config.normalise_observations)
        self.perception = ImagePerception(*common, config.layer_norm) if spaces.is_image else VectorPerception(*common)
        self.advantage_normaliser = Standardiser(memory=ADVANTAGE_MEMORY) if config.normalise_advantages else None
        self.extra_inputs = spaces.actions * config.previous_action + config.previous_reward

    @abstractmethod
    def initial_state(self, envs: int) -> Any: ...

    @abstractmethod
    def forward(self, inputs: Inputs, state: Any) -> tuple[Any, Any]:
        """The outputs for T steps, and the state after them. Acting is T = 1."""

    @abstractmethod
    def values(self, outputs: Any) -> dict[str, Tensor]:
        """Each critic's estimate [T, B], by name. Acting has no need of them."""

    @abstractmethod
    def loss(self, rollout: Rollout) -> tuple[Tensor, Metrics]: ...

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def draw_noise(self, steps: int, envs: int, generator: torch.Generator, explore: bool = True) -> Tensor:
        """All the randomness that `forward` needs, as [steps, envs, …]. Evaluation does not explore."""
        return torch.zeros(steps, envs, 0, device=self.device)

    def perceive(self, inputs: Inputs) -> Tensor:
        return self.perception(inputs.observation.flatten(0, 1)).unflatten(0, inputs.age.shape)

    def context(self, inputs: Inputs) -> list[Tensor]:
        """The previous action and reward, where the config asks for them. An episode begins with zeros."""
        extras = []
        if self.config.previous_action:
            actions = torch.arange(self.spaces.actions, device=inputs.age.device)
            extras.append((inputs.previous_action.unsqueeze(-1) == actions).float())
        if self.config.previous_reward:
            extras.append(inputs.previous_reward.unsqueeze(-1))
        return [extra * (inputs.age > 0).unsqueeze(-1) for extra in extras]

    def critic_loss(
        self,
        name: str,
        rollout: Rollout,
        reward: Tensor,
        discount: float,
        value: Tensor,
        next_value: Tensor,
        metrics: Metrics,
    ) -> tuple[Tensor, Tensor]:
        """One critic's advantages and its weighted loss. Adds to `metrics`."""
        advantage = generalised_advantage(
            reward, value, next_value, discount * ~rollout.died, self.config.gae_lambda * ~rollout.ended
        )
        metrics[f"loss/value_{name}"] = loss = value_loss(value, advantage)
        metrics[f"explained_variance/{name}"] = explained_variance(value, advantage)
        return advantage, self.config.value_weight * loss

    def actor_loss(self, logits: Tensor, action: Tensor, advantage: Tensor, metrics: Metrics) -> Tensor:
        """The policy gradient with its entropy bonus. Adds to `metrics`."""
        if self.advantage_normaliser:
            self.advantage_normaliser.observe(advantage)
            advantage = ADVANTAGE_SIZE * self.advantage_normaliser(advantage)
        metrics["loss/policy"] = loss = policy_gradient_loss(log_probability(logits, action), advantage)
        metrics["policy/entropy"] = mean_entropy = entropy(logits).mean()
        return loss - self.config.entropy_weight * mean_entropy
