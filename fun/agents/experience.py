"""What passes between an agent and its trainer. All tensors are [T, B, …] unless they say otherwise."""

from typing import Any, Literal, NamedTuple

import torch
from optree import tree_map
from torch import Tensor

from fun.envs.spaces import Observation, mask_of
from fun.objectives.batches import without_last_step

Metrics = dict[str, Tensor]


class Inputs(NamedTuple):
    """What an agent sees, as [T, B, …]."""

    observation: Observation
    age: Tensor  # steps since the episode began
    previous_action: Tensor
    previous_reward: Tensor
    noise: Tensor  # from `draw_noise`; as an input, it makes a replay repeat what was acted

    @property
    def action_mask(self) -> Tensor | None:
        return mask_of(self.observation)


class Rollout(NamedTuple):
    """T steps of experience, as [T, B, …]."""

    state: Any  # before the first step
    inputs: Inputs  # T + 1 steps: the last is for the bootstrap
    action: Tensor
    reward: Tensor
    ended: Tensor  # terminated or truncated: the next step is in a new episode
    died: Tensor  # terminated or a lost life: the return ends here
    final: Any  # where `ended`, the agent's outputs for the episode's final observation
    novelty: Tensor | None = None  # the unweighted bonus, if the agent wants one
    held: Tensor | None = None  # where a held random action stood in for the policy's
    stage: Tensor | None = None  # for self-imitation: the stage that a step's positive reward led to, or else 0

    def before_and_after(self, outputs: Any) -> tuple[Any, Any]:
        """Splits the outputs for `inputs` into those at each step, and those where its action led."""

        def after(output: Tensor, final: Tensor) -> Tensor:
            ended = self.ended.view(*self.ended.shape, *[1] * (output.dim() - 2))
            return torch.where(ended, final, output[1:].detach())

        return without_last_step(outputs), tree_map(after, outputs, self.final)


class Stream(NamedTuple):
    """One kind of reward. `Agent.values` has a critic for it under the same name."""

    name: str
    reward: Tensor  # [T, B]
    discount: float
    level: int = 0  # who earns it: 0 is the policy that acts, and 1 the Manager above it
    source: Literal["task", "bonus", "orders"] = "bonus"  # self-imitation leaves out the pay for following orders


class Label(NamedTuple):
    """Of a stream that self-imitation counts."""

    name: str
    level: int
    is_task: bool


class Outlook(NamedTuple):
    """A stream with its critic's estimates, as [T, B]: all that its return over any span needs."""

    reward: Tensor
    discount: Tensor  # 0 where the return ends
    value: Tensor
    next_value: Tensor


class Replay(NamedTuple):
    """Stretches of past play, as [T, B, …], with what they went on to earn."""

    state: Any  # before the first step
    inputs: Inputs
    action: Tensor
    returns: dict[Label, Tensor]
    freshness: Tensor  # [B], from 1 down to 0: how far a bonus of that time can still be had


class Targets(NamedTuple):
    """What a rollout teaches, as [T, B, …]. It stays fixed through all passes over that rollout."""

    advantages: list[Tensor]  # for each level, summed over its streams
    returns: dict[str, Tensor]  # for each stream
    log_probability: Tensor  # of each action, under the policy that took it
    extra: dict[str, Tensor]  # whatever else an agent's loss needs
    outlooks: dict[Label, Outlook]
