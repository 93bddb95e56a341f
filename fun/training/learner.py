"""Turns a rollout into one gradient step."""

from collections import Counter
from typing import Any

import torch
from torch import Tensor

from fun.agents.base import Agent, Metrics, Rollout
from fun.config import TrainConfig
from fun.nets.layers import heavy_parameters, set_precision
from fun.nets.moments import RunningMoments
from fun.training.graphs import graphed_if
from fun.training.optimizers import OPTIMIZERS, Piece
from fun.training.ranks import Ranks
from fun.trees import tree_map


class Learner:
    """Holds the true weights as one float32 vector. The agent computes with a copy, which may be coarser."""

    def __init__(self, agent: Agent, config: TrainConfig, dtype: torch.dtype, ranks: Ranks, graphs: bool) -> None:
        self.agent, self.config, self.ranks = agent, config, ranks
        self.parameters = dict(agent.named_parameters())
        self.weights = torch.cat([parameter.detach().flatten() for parameter in self.parameters.values()])
        self.gradient = torch.zeros_like(self.weights)
        self._weights_by_name, self._gradient_by_name = (
            self.by_name(self.weights),
            self.by_name(self.gradient),
        )
        self.lr = self.weights.new_zeros(())
        self.updates = self.weights.new_zeros(())
        self.returns = RunningMoments().to(agent.device)
        self.normalisers = [
            self.returns,
            *(part for part in agent.modules() if isinstance(part, RunningMoments)),
        ]
        set_precision(agent, dtype)
        heavy = heavy_parameters(agent)
        pieces = [Piece(p.shape, p.dtype, p in heavy and p.dim() > 1) for p in self.parameters.values()]
        self.optimizer = OPTIMIZERS[config.optimizer](self.weights, pieces)
        # Two graphs, so that the exchange between ranks stays outside them.
        self._compute_gradient = graphed_if(graphs, self.compute_gradient)
        self._apply_gradient = graphed_if(graphs, self.apply_gradient)

    def update(self, rollout: Rollout, past_return: Tensor, progress: float) -> Metrics:
        """`progress` is the fraction of the run's steps that came before this rollout."""
        self.lr.fill_(self.config.lr * (1 + progress * (self.config.lr_final_fraction - 1)))
        metrics = self._compute_gradient(rollout, past_return)
        self.ranks.average([self.gradient, *(normaliser.pending for normaliser in self.normalisers)])
        return metrics | self._apply_gradient()

    def calibrate(self, observations: Tensor) -> None:
        """Gives the observation normaliser its first statistics."""
        if normaliser := self.agent.perception.normaliser:
            normaliser.observe(observations)
            self.ranks.average([normaliser.pending])
            normaliser.commit()

    def compute_gradient(self, rollout: Rollout, past_return: Tensor) -> Metrics:
        if self.config.normalise_rewards:
            self.returns.observe(past_return)
            # Never up: a rare reward has a small deviation, and the critic's loss would drown the policy's.
            rollout = rollout._replace(reward=rollout.reward * self.returns.variance.clamp_min(1).rsqrt())
        if normaliser := self.agent.perception.normaliser:
            # Neighbouring steps look alike, so one is enough.
            normaliser.observe(rollout.inputs.observation[-1])
        loss, metrics = self.agent.loss(rollout)
        gradients = torch.autograd.grad(loss, list(self.parameters.values()), materialize_grads=True)
        tree_map(Tensor.copy_, tuple(self._gradient_by_name.values()), gradients)
        return {name: value.detach() for name, value in (metrics | {"loss/total": loss}).items()}

    @torch.no_grad()
    def apply_gradient(self) -> Metrics:
        sizes = Counter[str]()
        for name, parameter in self.parameters.items():
            sizes[name.partition(".")[0]] += parameter.numel()
        pieces = zip(sizes, self.gradient.split(list(sizes.values())), strict=True)
        norms = {f"gradient_norm/{part}": piece.dot(piece).sqrt() for part, piece in pieces}
        total = torch.stack(list(norms.values())).norm()
        self.gradient.mul_((self.config.max_grad_norm / total).clamp_max(1))
        self.optimizer.step(self.weights, self.gradient, self.lr, self.updates)
        self.updates += 1
        self._publish_weights()
        for normaliser in self.normalisers:
            normaliser.commit()
        return norms | {"gradient_norm/total": total, "train/learning_rate": self.lr}

    def by_name(self, flat: Tensor) -> dict[str, Tensor]:
        """Views of a flat vector, shaped like the parameters."""
        pieces = flat.split([parameter.numel() for parameter in self.parameters.values()])
        return {name: piece.view(p.shape) for (name, p), piece in zip(self.parameters.items(), pieces, strict=True)}

    def state_dict(self) -> dict[str, Any]:
        """Views of the live tensors. "agent" fits a float32 agent's `load_state_dict`."""
        return {
            "agent": {**self.agent.state_dict(), **self._weights_by_name},
            "optimizer": {name: self.by_name(flat) for name, flat in self.optimizer.state.items()},
            "returns": dict(self.returns.state_dict()),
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

        copy(self.state_dict(), saved)
        self._publish_weights()

    def _publish_weights(self) -> None:
        tree_map(Tensor.copy_, tuple(self.parameters.values()), tuple(self._weights_by_name.values()))
