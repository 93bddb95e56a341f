"""FeUdal Networks: a Worker under a stack of Managers, and what each level learns from."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fun.agents.base import Agent, Inputs, Metrics, Rollout
from fun.agents.manager import Manager, ManagerOutputs, ManagerState, Steer
from fun.agents.worker import Worker, WorkerOutputs
from fun.config import FeudalConfig
from fun.envs.interface import Spaces
from fun.nets.lstm import LSTMState
from fun.objectives.actor_critic import policy_gradient_loss
from fun.objectives.directions import cosine
from fun.objectives.feudal import intrinsic_reward, latent_ahead, transition_cosine
from fun.objectives.steering import centred_effects, control_cosine, expected_progress
from fun.objectives.swaps import policy_shift, swap_envs


class FeudalState(NamedTuple):
    worker: LSTMState
    managers: tuple[ManagerState, ...]


class FeudalOutputs(NamedTuple):
    logits: Tensor
    worker: WorkerOutputs
    managers: tuple[ManagerOutputs, ...]  # the Worker's own Manager first


class FeudalAgent(Agent):
    config: FeudalConfig

    def __init__(self, config: FeudalConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        self.worker = Worker(config, self.extra_inputs, spaces.actions)
        levels = range(len(config.horizons))
        self.stack = [Manager(config, level, self.extra_inputs, spaces.actions) for level in levels]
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
        logits = self.worker.logits(worker.action_embeddings, managers[0].order)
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

    def loss(self, rollout: Rollout) -> tuple[Tensor, Metrics]:
        terms, metrics = self.loss_terms(rollout)
        return torch.stack(list(terms.values())).sum(), metrics

    def loss_terms(self, rollout: Rollout) -> tuple[dict[str, Tensor], Metrics]:
        """Each level's loss, by the level's name."""
        config, metrics, terms = self.config, Metrics(), {}
        now, then = rollout.before_and_after(self(rollout.inputs, rollout.state)[0])
        values, next_values = self.values(now), self.values(then)
        for level, name in enumerate(self.names):
            discount = config.manager_discount if level else config.discount
            rewards = {"extrinsic": rollout.reward * (1 if level else config.task_reward)}
            if level < len(self.stack):
                rewards["intrinsic"] = config.alpha * self._obedience_reward(level, rollout, now, then, metrics)
            advantage, loss = torch.zeros_like(rollout.reward), rollout.reward.new_zeros(())
            for kind, reward in rewards.items():
                key = f"{name}_{kind}"
                part, error = self.critic_loss(key, rollout, reward, discount, values[key], next_values[key], metrics)
                advantage, loss = advantage + part, loss + error
            if level:
                terms[name] = loss + self._manager_loss(level - 1, rollout, now, then, advantage, metrics)
            else:
                terms[name] = loss + self._worker_loss(rollout, now, advantage, metrics)
        return terms, metrics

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
        metrics |= {
            f"{name}/intrinsic_reward": own.mean(),
            f"{name}/intrinsic_reward_swapped": swapped.mean(),
        }
        return own - swapped if self.config.contrastive_reward and own.shape[1] > 1 else own

    def _manager_loss(
        self,
        index: int,
        rollout: Rollout,
        now: FeudalOutputs,
        then: FeudalOutputs,
        advantage: Tensor,
        metrics: Metrics,
    ) -> Tensor:
        manager, outputs, name = self.stack[index], now.managers[index], self.names[index + 1]
        origin = manager.origin(outputs.latent)
        ahead = latent_ahead(then.managers[index].latent, rollout.ended, manager.horizon)
        score = manager.rule.score(outputs.intent, outputs.goal, origin, ahead)
        metrics[f"loss/{name}"] = loss = policy_gradient_loss(score, advantage + self.config.optimism)
        if manager.effects is not None:
            action, age = rollout.inputs.previous_action[:-1], rollout.inputs.age[:-1]
            control = control_cosine(outputs.latent, centred_effects(manager.effects), action, age, manager.horizon)
            metrics[f"{name}/control"] = control.mean()
            loss = loss - self.config.control_weight * control.mean()
        with torch.no_grad():
            metrics[f"{name}/cosine"] = transition_cosine(origin, ahead, outputs.goal).mean()
            metrics[f"{name}/goal_spread"] = 1 - cosine(outputs.intent, swap_envs(outputs.intent)).mean()
        return loss

    def _worker_loss(self, rollout: Rollout, now: FeudalOutputs, advantage: Tensor, metrics: Metrics) -> Tensor:
        loss = self.actor_loss(now.logits, rollout.action, advantage, metrics)
        embeddings, order = now.worker.action_embeddings, now.managers[0].order.detach()
        borrowed = swap_envs(order)
        if self.config.spare_own_policy:
            # The Manager predicts the Worker's habits, so a pull towards its goals would lock them in.
            swapped_logits = self.worker.logits_sparing(embeddings, borrowed, spared=order)
        else:
            swapped_logits = self.worker.logits(embeddings, borrowed)
        metrics["worker/policy_shift"] = policy_shift(now.logits, swapped_logits)
        if (effects := self.stack[0].effects) is None:
            return loss
        # The Worker could guess its own order from what it sees. Another env's, it has to read.
        progress = expected_progress(swapped_logits, centred_effects(effects), borrowed).mean()
        metrics["worker/progress"] = progress
        return loss - self.config.follow_weight * progress
