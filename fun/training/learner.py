"""Turns a rollout into gradient steps: one under A2C, several under PPO."""

from collections import Counter
from typing import Any

import torch
from optree import tree_map
from torch import Tensor

from fun.agents import Agent, Metrics, Replay, Rollout, Targets, check_weights
from fun.envs.spaces import Observation
from fun.nets.layers import hidden_matrices, set_precision
from fun.nets.moments import Statistic
from fun.objectives.batches import select_envs, without_last_step
from fun.system.graphs import graphed_if
from fun.system.ranks import Ranks
from fun.training.config import TrainConfig
from fun.training.imitation.memory import Memory
from fun.training.optimizers import OPTIMIZERS, Piece
from fun.training.rewards import RewardScale
from fun.training.shares import share_of


class Learner:
    """Holds the true weights as one float32 vector. The agent computes with a copy, which may be coarser."""

    def __init__(self, agent: Agent, config: TrainConfig, dtype: torch.dtype, ranks: Ranks, graphs: bool) -> None:
        self.agent, self.config, self.ranks = agent, config, ranks
        self.parameters = {name: weight for name, weight in agent.named_parameters() if weight.requires_grad}
        self.weights = torch.cat([parameter.detach().flatten() for parameter in self.parameters.values()])
        self.gradient = torch.zeros_like(self.weights)
        self._weights_by_name, self._gradient_by_name = (
            self.by_name(self.weights),
            self.by_name(self.gradient),
        )
        self.lr = self.weights.new_zeros(())
        self.updates = self.weights.new_zeros(())
        self.scale = RewardScale(config).to(agent.device)
        self.normalisers = [part for part in agent.modules() if isinstance(part, Statistic)]
        set_precision(agent, dtype)
        hidden = hidden_matrices(agent)
        pieces = [Piece(p.shape, p.dtype, p in hidden) for p in self.parameters.values()]
        self.optimizer = OPTIMIZERS[config.optimizer](self.weights, pieces)
        agent.clip_range = config.algorithm.clip_range
        self.memory = Memory(agent, config, ranks, len(share_of(config, ranks))) if config.imitation.weight else None
        # Separate graphs, so that the exchange between ranks stays outside them.
        self._first_pass = graphed_if(graphs, self.first_pass)
        self._next_pass = graphed_if(graphs, self.next_pass)
        self._imitate = graphed_if(graphs, self.imitate)
        self._apply_gradient = graphed_if(graphs, self.apply_gradient)
        self._commit = graphed_if(graphs and bool(self.normalisers), self.commit)

    def update(self, rollout: Rollout, past_return: Tensor, progress: float) -> Metrics:
        """`progress` is the fraction of the run's steps that came before this rollout."""
        algorithm = self.config.algorithm
        self.lr.fill_(self.config.lr * (1 + progress * (self.config.lr_final_fraction - 1)))
        if self.config.normalise_rewards:
            self.scale.observe(rollout, past_return)
            self._share([self.scale.returns, self.scale.rewards])
        rollout, targets, metrics = self._first_pass(rollout)
        if self.memory:
            self.memory.add(rollout, targets.outlooks, *self.scale.factor_and_offset())
        batches, statistics = self._minibatches(rollout, targets), [moments.pending for moments in self.normalisers]
        for index, batch in enumerate(batches * algorithm.passes):
            if index or len(batches) > 1:
                metrics = metrics | self._next_pass(*batch)
            if self.memory and (replay := self.memory.draw()):
                gains, imitated = self._imitate(replay)
                self.memory.rejudge(gains)
                metrics = metrics | imitated
            self.ranks.average([self.gradient] if index else [self.gradient, *statistics])
            metrics = metrics | self._apply_gradient()
        # Only now, so that every pass normalises as acting did.
        self._commit()
        return metrics

    def calibrate(self, observations: Observation) -> None:
        """Gives the observations' normalisers their first statistics."""
        self.agent.observe(observations)
        self._share([moments for moments in self.normalisers if moments.has_observed])

    def _share(self, observed: list[Statistic]) -> None:
        self.ranks.average([moments.pending for moments in observed])
        for moments in observed:
            moments.commit()

    def first_pass(self, rollout: Rollout) -> tuple[Rollout, Targets, Metrics]:
        """The rollout with scaled rewards, and its targets. With one minibatch, also the gradient."""
        if self.config.normalise_rewards:
            factor, offset = self.scale.factor_and_offset()
            rollout = rollout._replace(reward=rollout.reward * factor)
            self.agent.value_offset.copy_(offset)
        # Neighbouring steps look alike, so one is enough.
        self.agent.observe(tree_map(lambda part: part[-1], rollout.inputs.observation))
        with torch.set_grad_enabled(whole := self.config.algorithm.minibatches == 1):
            now, then = rollout.before_and_after(self.agent(rollout.inputs, rollout.state)[0])
        with torch.no_grad():
            targets, metrics = self.agent.targets(rollout, tree_map(Tensor.detach, now), then)
        return rollout, targets, metrics | (self._differentiate(rollout, now, targets) if whole else {})

    def next_pass(self, rollout: Rollout, targets: Targets) -> Metrics:
        return self._differentiate(rollout, self.agent(without_last_step(rollout.inputs), rollout.state)[0], targets)

    def imitate(self, replay: Replay) -> tuple[Tensor, Metrics]:
        """Adds self-imitation to the gradient, and returns the replay's gains."""
        loss, gains = self.agent.imitate(replay)
        weighted = self.config.imitation.weight * loss
        tree_map(Tensor.add_, tuple(self._gradient_by_name.values()), self._gradients(weighted))
        return gains, {"loss/imitation": loss.detach(), "train/imitation_gain": gains.mean()}

    def _gradients(self, loss: Tensor) -> tuple[Tensor, ...]:
        return torch.autograd.grad(loss, list(self.parameters.values()), materialize_grads=True)

    def _differentiate(self, rollout: Rollout, outputs: Any, targets: Targets) -> Metrics:
        loss, metrics = self.agent.loss(rollout, outputs, targets)
        tree_map(Tensor.copy_, tuple(self._gradient_by_name.values()), self._gradients(loss))
        return {name: value.detach() for name, value in (metrics | {"loss/total": loss}).items()}

    def _minibatches(self, rollout: Rollout, targets: Targets) -> list[tuple[Rollout, Targets]]:
        """Whole envs, as the recurrence needs their steps in order. Dealt out in turn, whatever the number of ranks."""
        if (count := self.config.algorithm.minibatches) == 1:
            return [(rollout, targets)]
        envs = torch.arange(rollout.reward.shape[1], device=self.agent.device)
        dealt = envs.view(-1, count, self.agent.config.envs_together).unbind(1)
        return [select_envs((rollout, targets), members.flatten()) for members in dealt]

    @torch.no_grad()
    def apply_gradient(self) -> Metrics:
        sizes = Counter[str]()
        for name, parameter in self.parameters.items():
            sizes[name.partition(".")[0]] += parameter.numel()
        pieces = zip(sizes, self.gradient.split(list(sizes.values())), strict=True)
        norms = {f"gradient_norm/{part}": piece.dot(piece).sqrt() for part, piece in pieces}
        total = torch.stack(list(norms.values())).norm()
        self.gradient.mul_((self.config.max_grad_norm / total).clamp_max(1))
        lr = self.lr
        if (full := self.config.full_step_advantage) and (advantages := self.agent.advantage_normaliser):
            # The normaliser and the optimizer both blow noise up to full size, which would undo a solved task.
            lr = lr * (advantages.pending[1].sqrt().float() / full).clamp_max(1)
        self.optimizer.step(self.weights, self.gradient, lr, self.updates)
        self.updates += 1
        self._publish_weights()
        return norms | {"gradient_norm/total": total, "train/learning_rate": lr}

    def commit(self) -> None:
        for moments in self.normalisers:
            if moments.has_observed:
                moments.commit()

    def by_name(self, flat: Tensor) -> dict[str, Tensor]:
        """Views of a flat vector, shaped like the parameters."""
        pieces = flat.split([parameter.numel() for parameter in self.parameters.values()])
        return {name: piece.view(p.shape) for (name, p), piece in zip(self.parameters.items(), pieces, strict=True)}

    def state_dict(self) -> dict[str, Any]:
        """Views of the live tensors. "agent" fits a float32 agent's `load_state_dict`."""
        return {
            "agent": {**self.agent.state_dict(), **self._weights_by_name},
            "optimizer": {name: self.by_name(flat) for name, flat in self.optimizer.state.items()},
            "returns": dict(self.scale.returns.state_dict()),
            "rewards": dict(self.scale.rewards.state_dict()),
            "updates": self.updates,
        }

    @torch.no_grad()
    def load_state_dict(self, saved: dict[str, Any]) -> None:
        def copy(live: Any, stored: Any) -> None:
            if isinstance(live, Tensor):
                live.copy_(stored)
            else:
                for key, part in live.items():
                    copy(part, stored[key])

        check_weights(self.agent, saved["agent"])
        # The statistics of recent rewards need not have been stored: the next rollout renews them.
        copy(self.state_dict(), {"rewards": self.scale.rewards.state_dict(), **saved})
        self._publish_weights()

    def _publish_weights(self) -> None:
        tree_map(Tensor.copy_, tuple(self.parameters.values()), tuple(self._weights_by_name.values()))
