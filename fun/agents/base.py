"""What the trainer knows about an agent, and the parts that all agents share."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import torch
from optree import tree_map
from torch import Tensor, nn

from fun.agents.config import AgentConfig
from fun.agents.experience import Inputs, Label, Metrics, Outlook, Replay, Rollout, Stream, Targets
from fun.envs.spaces import Observation, Spaces, without_mask
from fun.errors import UserError
from fun.nets.heads import head_for
from fun.nets.moments import Standardiser
from fun.nets.novelty import Novelty
from fun.nets.perception.base import Perception
from fun.nets.perception.custom import CustomPerception
from fun.nets.perception.fitting import fitting_perception
from fun.nets.perception.vectors import FeatureNormaliser
from fun.objectives.actor_critic import (
    clipped_loss,
    explained_variance,
    generalised_advantage,
    policy_gradient_loss,
    value_loss,
)
from fun.objectives.imitation import gain, imitation_loss, mean_over_gains, raising_loss

ADVANTAGE_SIZE = 0.5
ADVANTAGE_MEMORY = 100  # updates
IMITATION_VALUE_WEIGHT = 0.05  # of the critics' part in self-imitation


class Agent(nn.Module, ABC):
    """Outputs are a named tuple with at least `logits`. A state is a nested tuple of [steps, B, size] tensors."""

    Config: ClassVar[type[AgentConfig]] = AgentConfig
    clip_range: float | None = None  # PPO's; the learner sets it
    value_offset: Tensor  # the part of the task's values that the critics leave out; likewise

    def __init__(self, config: AgentConfig, spaces: Spaces) -> None:
        super().__init__()
        self.config, self.spaces = config, spaces
        common = (without_mask(spaces.observation), config.width, config.normalise_observations)
        self.perception: Perception = (
            CustomPerception(config.perception.build, *common)
            if config.perception
            else fitting_perception(*common, config.cnn)
        )
        self.novelty = Novelty(common[0]) if config.novelty_weight else None
        self.head = head_for(spaces.action)
        self.advantage_normaliser = Standardiser(memory=ADVANTAGE_MEMORY) if config.normalise_advantages else None
        scales_reward = config.previous_reward and config.normalise_previous_reward
        self.reward_normaliser = FeatureNormaliser() if scales_reward else None
        for part in self.modules():
            if isinstance(part, Standardiser) and part is not self.advantage_normaliser:
                part.smallest_deviation = config.smallest_deviation
        self.register_buffer("value_offset", torch.zeros(()), persistent=False)
        self.extra_inputs = self.head.size * config.previous_action + config.previous_reward

    @property
    def device(self) -> torch.device:
        return self.value_offset.device

    def initial_state(self, envs: int) -> Any:
        return ()

    @abstractmethod
    def forward(self, inputs: Inputs, state: Any) -> tuple[Any, Any]:
        """The outputs for T steps, and the state after them. Acting is T = 1."""

    @abstractmethod
    def values(self, outputs: Any) -> dict[str, Tensor]:
        """Each critic's estimate [T, B], by its stream's name. Acting has no need of them."""

    def draw_noise(self, steps: int, envs: int, generator: torch.Generator, explore: bool = True) -> Tensor:
        """All the randomness that `forward` needs, as [steps, envs, …]. Evaluation does not explore."""
        return torch.zeros(steps, envs, 0, device=self.device)

    def exported_noise(self, calm: Tensor, uniform: Tensor) -> Tensor:
        """An exported agent has no generator. It gets a draw without exploration, and one uniform number per env."""
        return calm

    def perceive(self, inputs: Inputs) -> Tensor:
        batch = tree_map(lambda part: part.flatten(0, 1), without_mask(inputs.observation))
        return self.perception(batch).unflatten(0, inputs.age.shape)

    def observe(self, observations: Observation) -> None:
        """Notes a batch [N, …] for the running statistics."""
        self.perception.observe(without_mask(observations))
        if self.novelty:
            self.novelty.observe(without_mask(observations))

    def context(self, inputs: Inputs) -> list[Tensor]:
        """The previous action and reward, where the config asks for them. An episode begins with zeros."""
        extras = []
        if self.config.previous_action:
            extras.append(self.head.encode(inputs.previous_action))
        if self.config.previous_reward:
            reward = inputs.previous_reward
            extras.append((self.reward_normaliser(reward) if self.reward_normaliser else reward).unsqueeze(-1))
        return [extra * (inputs.age > 0).unsqueeze(-1) for extra in extras]

    def streams(self, rollout: Rollout, now: Any, then: Any, metrics: Metrics) -> list[Stream]:
        """The rewards to learn from. `now` has the outputs at each step, and `then` those where its action led."""
        discount = self.config.discount
        return [self.task_stream("extrinsic", rollout, discount), *self.novelty_streams("novelty", rollout, discount)]

    def novelty_streams(self, name: str, rollout: Rollout, discount: float, level: int = 0) -> list[Stream]:
        bonus = rollout.novelty
        return [] if bonus is None else [Stream(name, self.config.novelty_weight * bonus, discount, level)]

    def task_stream(self, name: str, rollout: Rollout, discount: float, level: int = 0) -> Stream:
        """The env's reward, shaped so that every value is lower by `value_offset` and no advantage changes."""
        shaped = rollout.reward - self.value_offset * (1 - discount * ~rollout.died)
        return Stream(name, shaped, discount, level, "task")

    def next_values(self, now: Any, then: Any) -> dict[str, Tensor]:
        """What each step's return is bootstrapped from."""
        return self.values(then)

    def targets(self, rollout: Rollout, now: Any, then: Any) -> tuple[Targets, Metrics]:
        """Is called once for each rollout, without gradients, under the weights that acted."""
        metrics, returns, advantages = Metrics(), {}, dict[int, Tensor]()
        values, next_values = self.values(now), self.next_values(now, then)
        trace = self.config.gae_lambda * ~rollout.ended
        outlooks = {}
        for name, reward, discount, level, source in self.streams(rollout, now, then, metrics):
            if name not in values or values[name].shape != reward.shape:
                raise UserError(
                    f"{type(self).__name__}.values must give a critic [steps, envs] for the stream {name}"
                    + (", or else set agent.novelty_weight=0." if name == "novelty" else ".")
                )
            outlook = Outlook(reward, discount * ~rollout.died, values[name], next_values[name])
            if source != "orders":
                outlooks[Label(name, level, source == "task")] = outlook
            # A held action says nothing about the policy. Its step has no error, and passes none back.
            judged = outlook if rollout.held is None else Outlook(*(part * ~rollout.held for part in outlook))
            advantage = generalised_advantage(judged.reward, judged.value, judged.next_value, judged.discount, trace)
            returns[name], advantages[level] = values[name] + advantage, advantages.get(level, 0) + advantage
            metrics[f"explained_variance/{name}"] = explained_variance(values[name], advantage)
        if rollout.novelty is not None:
            metrics["train/novelty"] = rollout.novelty.mean()
        if self.reward_normaliser:
            self.reward_normaliser.observe(rollout.inputs.previous_reward[1:])
        if self.advantage_normaliser:
            self.advantage_normaliser.observe(advantages[0])
            advantages[0] = ADVANTAGE_SIZE * self.advantage_normaliser(advantages[0])
            if rollout.held is not None:
                advantages[0] *= ~rollout.held
        acted = self.head.log_probability(now.logits, rollout.action)
        return Targets([advantages[level] for level in sorted(advantages)], returns, acted, {}, outlooks), metrics

    def loss(self, rollout: Rollout, outputs: Any, targets: Targets) -> tuple[Tensor, Metrics]:
        """Is called for each pass, with the outputs for the rollout's T steps under the present weights."""
        metrics = Metrics()
        critics = self.critic_loss(outputs, targets, metrics)
        return self.actor_loss(rollout, outputs, targets, metrics) + critics, metrics

    def imitate(self, replay: Replay) -> tuple[Tensor, Tensor]:
        """The loss of self-imitation (Oh et al. 2018), and the gain [T, B] of the policy that acts."""
        outputs, _ = self(replay.inputs, replay.state)
        values, surplus = self.values(outputs), dict[int, Tensor]()
        # A bonus fades once it has been earned. Counted in full, it would keep clumsy first successes in favour.
        returns = {
            label: earned if label.is_task else values[label.name].detach().lerp(earned, replay.freshness)
            for label, earned in replay.returns.items()
        }
        for (name, level, _), earned in returns.items():
            surplus[level] = surplus.get(level, 0) + earned - values[name]
        gains = [gain(surplus[level]) for level in sorted(surplus)]
        losses = self.imitation_losses(replay, outputs, gains)
        for (name, level, _), earned in returns.items():
            losses = losses + IMITATION_VALUE_WEIGHT * raising_loss(values[name], earned) * (surplus[level] > 0)
        return mean_over_gains(losses, gains[0]), gains[0]

    def imitation_losses(self, replay: Replay, outputs: Any, gains: list[Tensor]) -> Tensor:
        """For each step [T, B] of past play: what makes each level do the same again, in proportion to its gain."""
        return imitation_loss(self.head.log_probability(outputs.logits, replay.action), gains[0], self.head.parts)

    def critic_loss(self, outputs: Any, targets: Targets, metrics: Metrics) -> Tensor:
        """All critics' weighted squared errors. Adds to `metrics`."""
        values = self.values(outputs)
        errors = {f"loss/value_{name}": value_loss(values[name], target) for name, target in targets.returns.items()}
        metrics |= errors
        return self.config.value_weight * torch.stack(list(errors.values())).sum()

    def actor_loss(self, rollout: Rollout, outputs: Any, targets: Targets, metrics: Metrics) -> Tensor:
        """The policy gradient, clipped under PPO, with its entropy bonus. Adds to `metrics`."""
        log_probability = self.head.log_probability(outputs.logits, rollout.action)
        if self.clip_range is None:
            loss = policy_gradient_loss(log_probability, targets.advantages[0])
        else:
            log_ratio = log_probability - targets.log_probability
            loss = clipped_loss(log_ratio, targets.advantages[0], self.clip_range)
            metrics["policy/clipped"] = (log_ratio.expm1().abs() > self.clip_range).float().mean()
            metrics["policy/kl"] = (log_ratio.expm1() - log_ratio).mean()
        metrics["loss/policy"] = loss
        metrics["policy/entropy"] = entropy = self.head.entropy(outputs.logits).mean()
        return loss - self.config.entropy_weight * entropy
