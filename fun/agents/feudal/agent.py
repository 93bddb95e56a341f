"""FeUdal Networks: a Worker under a stack of Managers, and what each level learns from."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fun.agents.base import Agent
from fun.agents.experience import Inputs, Metrics, Replay, Rollout, Stream, Targets
from fun.agents.feudal.config import FeudalConfig
from fun.agents.feudal.manager import Manager, ManagerOutputs, ManagerState, Steer
from fun.agents.feudal.worker import Worker, WorkerOutputs
from fun.envs.spaces import Spaces
from fun.nets.lstm import LSTMState
from fun.objectives.actor_critic import policy_gradient_loss
from fun.objectives.batches import without_last_step
from fun.objectives.directions import cosine
from fun.objectives.feudal import intrinsic_reward, latent_ahead, transition_cosine
from fun.objectives.steering import control_cosine, expected_progress, scaled_effects
from fun.objectives.swaps import policy_shift, swap_envs


class FeudalState(NamedTuple):
    worker: LSTMState
    managers: tuple[ManagerState, ...]


class FeudalOutputs(NamedTuple):
    logits: Tensor
    worker: WorkerOutputs
    managers: tuple[ManagerOutputs, ...]  # the Worker's own Manager first


class FeudalAgent(Agent):
    Config = FeudalConfig
    config: FeudalConfig

    def __init__(self, config: FeudalConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        self.worker = Worker(config, self.extra_inputs, self.head.size)
        levels = range(len(config.horizons))
        self.stack = [Manager(config, level, self.extra_inputs, self.head.size) for level in levels]
        self.managers = nn.ModuleList(self.stack)
        self.names = ["worker", "manager", *(f"manager_{level + 1}" for level in range(1, len(self.stack)))]

    def initial_state(self, envs: int) -> FeudalState:
        managers = tuple(manager.initial_state(envs) for manager in self.stack)
        return FeudalState(self.worker.lstm.initial_state(envs), managers)

    def draw_noise(self, steps: int, envs: int, generator: torch.Generator, explore: bool = True) -> Tensor:
        shape = (steps, envs, len(self.stack))
        if not explore:
            return torch.zeros(*shape, self.config.width, device=self.device)
        normal = torch.randn(*shape, self.config.width, generator=generator, device=self.device)
        explores = torch.rand(*shape, 1, generator=generator, device=self.device) < self.config.goal_epsilon
        return self.stack[0].rule.noise(normal, explores)

    def forward(
        self, inputs: Inputs, state: FeudalState, steer: Steer | None = None
    ) -> tuple[FeudalOutputs, FeudalState]:
        """`steer` replaces the goals that the Worker is given."""
        percept, context = self.perceive(inputs), self.context(inputs)
        managers: tuple[ManagerOutputs, ...] = ()
        states: tuple[ManagerState, ...] = ()
        for level, manager in reversed(list(enumerate(self.stack))):
            from_above = [superior.order for superior in managers[:1]]
            noise, steering = inputs.noise[:, :, level], None if level else steer
            outputs, after = manager(percept, context + from_above, inputs.age, noise, state.managers[level], steering)
            managers, states = (outputs, *managers), (after, *states)
        worker, worker_state = self.worker(percept, context, inputs.age, state.worker)
        logits = self.head(self.worker.scores(worker.action_embeddings, managers[0].order), inputs.action_mask)
        return FeudalOutputs(logits, worker, managers), FeudalState(worker_state, states)

    def values(self, outputs: FeudalOutputs) -> dict[str, Tensor]:
        critics = [self.worker.critics, *(manager.critics for manager in self.stack)]
        hiddens = [outputs.worker.hidden, *(manager.hidden for manager in outputs.managers)]
        orders = [*(manager.order for manager in outputs.managers), None]
        return {
            f"{name}_{kind}": value
            for name, critic, hidden, order in zip(self.names, critics, hiddens, orders, strict=True)
            for kind, value in critic(hidden, order).items()
        }

    def streams(self, rollout: Rollout, now: FeudalOutputs, then: FeudalOutputs, metrics: Metrics) -> list[Stream]:
        """Every level earns the task's reward and any bonus. All but the top are also paid for following orders."""
        config, streams = self.config, []
        for level, name in enumerate(self.names):
            discount = config.manager_discount if level else config.discount
            task = self.task_stream(f"{name}_extrinsic", rollout, discount, level)
            streams.append(task if level or config.task_reward else task._replace(reward=0 * task.reward))
            streams += self.novelty_streams(f"{name}_novelty", rollout, discount, level)
            if level < len(self.stack):
                pay = config.alpha * self._obedience_reward(level, rollout, now, then, metrics)
                streams.append(Stream(f"{name}_intrinsic", pay, discount, level, "orders"))
        return streams

    def targets(self, rollout: Rollout, now: FeudalOutputs, then: FeudalOutputs) -> tuple[Targets, Metrics]:
        """Adds where each Manager's goals started from, and the latent s_{t+c} that they led to."""
        targets, metrics = super().targets(rollout, now, then)
        for name, manager, start, reached in zip(self.names[1:], self.stack, now.managers, then.managers, strict=True):
            targets.extra[f"{name}_origin"] = origin = manager.origin(start.latent)
            targets.extra[f"{name}_ahead"] = ahead = latent_ahead(reached.latent, rollout.ended, manager.horizon)
            metrics[f"{name}/cosine"] = transition_cosine(origin, ahead, start.goal).mean()
            if _has_neighbours(rollout):
                metrics[f"{name}/goal_spread"] = 1 - cosine(start.intent, swap_envs(start.intent)).mean()
        return targets, metrics

    def loss(self, rollout: Rollout, outputs: FeudalOutputs, targets: Targets) -> tuple[Tensor, Metrics]:
        loss, metrics = super().loss(rollout, outputs, targets)
        if _has_neighbours(rollout):
            loss = loss + self.follow_loss(rollout, outputs, metrics)
        for index in range(len(self.stack)):
            loss = loss + self.manager_loss(index, rollout, outputs, targets, metrics)
        return loss, metrics

    def imitation_losses(self, replay: Replay, outputs: FeudalOutputs, gains: list[Tensor]) -> Tensor:
        """Each Manager's goals also turn towards where its latent went."""
        losses = super().imitation_losses(replay, outputs, gains)
        # The step that ended an episode, and the stretch's last, lead to a latent that was not kept.
        unknown = torch.cat([replay.inputs.age[1:] == 0, torch.ones_like(replay.inputs.age[:1], dtype=torch.bool)])
        for level, (manager, now) in enumerate(zip(self.stack, outputs.managers, strict=True), 1):
            reached = torch.where(unknown.unsqueeze(-1), now.latent, now.latent.roll(-1, 0))
            ahead = latent_ahead(reached, unknown, manager.horizon)
            losses = losses - gains[level] * manager.rule.score(now.intent, now.goal, manager.origin(now.latent), ahead)
        return losses

    def _obedience_reward(
        self, index: int, rollout: Rollout, now: FeudalOutputs, then: FeudalOutputs, metrics: Metrics
    ) -> Tensor:
        """What Manager `index` pays the level below it."""
        manager, state, outputs = self.stack[index], rollout.state.managers[index], now.managers[index]
        origins = torch.cat([state.origins, manager.origin(outputs.latent)])
        goals = torch.cat([state.goals, outputs.goal])
        both, reached = torch.stack([goals, swap_envs(goals)], 1), then.managers[index].latent
        own, swapped = intrinsic_reward(origins, both, reached, rollout.inputs.age[:-1], manager.horizon).unbind(1)
        name = self.names[index]
        metrics[f"{name}/intrinsic_reward"] = own.mean()
        if not _has_neighbours(rollout):
            return own
        metrics[f"{name}/intrinsic_reward_swapped"] = swapped.mean()
        return own - swapped if self.config.contrastive_reward else own

    def manager_loss(
        self, index: int, rollout: Rollout, outputs: FeudalOutputs, targets: Targets, metrics: Metrics
    ) -> Tensor:
        """The transition policy gradient of Manager `index`, and its control loss."""
        manager, now, name = self.stack[index], outputs.managers[index], self.names[index + 1]
        origin, ahead = targets.extra[f"{name}_origin"], targets.extra[f"{name}_ahead"]
        score = manager.rule.score(now.intent, now.goal, origin, ahead)
        loss = policy_gradient_loss(score, targets.advantages[index + 1] + self.config.optimism)
        metrics[f"loss/{name}"] = loss
        if manager.effects is None:
            return loss
        taken, age = self.head.encode(rollout.inputs.previous_action[:-1]), rollout.inputs.age[:-1]
        control = control_cosine(now.latent, self._effects(manager.effects), taken, age, manager.horizon).mean()
        metrics[f"{name}/control"] = control
        return loss - self.config.control_weight * control

    def follow_loss(self, rollout: Rollout, outputs: FeudalOutputs, metrics: Metrics) -> Tensor | float:
        """The Worker could guess its own order from what it sees. Another env's, it has to read."""
        embeddings, order = outputs.worker.action_embeddings, outputs.managers[0].order.detach()
        borrowed, mask = swap_envs(order), without_last_step(rollout.inputs.action_mask)
        if self.config.spare_own_policy:
            # The Manager predicts the Worker's habits, so a pull towards its goals would lock them in.
            scores = self.worker.scores_sparing(embeddings, borrowed, spared=order)
        else:
            scores = self.worker.scores(embeddings, borrowed)
        obeying = self.head.expected_encoding(self.head(scores, mask))
        own = self.head.expected_encoding(outputs.logits.detach())
        metrics["worker/policy_shift"] = policy_shift(own, obeying, self.head.parts)
        if (effects := self.stack[0].effects) is None:
            return 0
        metrics["worker/progress"] = progress = expected_progress(obeying, self._effects(effects), borrowed).mean()
        return -self.config.follow_weight * progress

    def _effects(self, raw: Tensor) -> Tensor:
        return scaled_effects(self.head.centre(raw))


def _has_neighbours(rollout: Rollout) -> bool:
    """A single env would be paired with itself."""
    return rollout.reward.shape[1] > 1
