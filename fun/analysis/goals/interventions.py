"""Replacing the Manager's goals, or the whole policy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor

from fun.agents import Agent, FeudalAgent, Inputs
from fun.agents.feudal.manager import Steer
from fun.analysis.trained import Trained
from fun.errors import UserError
from fun.objectives.directions import unit
from fun.settings.signatures import signature_of


def steerable(trained: Trained, wanted: str) -> FeudalAgent:
    """`wanted` names what the user asked for that needs goals."""
    agent, name = trained.agent, type(trained.agent).__name__
    if not isinstance(agent, FeudalAgent):
        ours = type(agent).__module__.startswith("fun.")
        which = f"agent={trained.config.agent.name}" if ours else f"{name}, which is no FeudalAgent"
        raise UserError(f"{wanted} needs an agent with goals, and this run has {which}.")
    try:
        signature_of(agent.forward).bind("inputs", "state", steer=None)
    except TypeError:
        raise UserError(f"{wanted} replaces the goals, so {name}.forward must take and pass on steer=None.") from None
    return agent


def steering(goals: str, seed: int, device: torch.device) -> Steer:
    generator = torch.Generator(device).manual_seed(seed)
    return {
        "random": lambda goal: unit(torch.randn(goal.shape, generator=generator, device=device)),
        "zero": torch.zeros_like,
    }[goals]


class RandomOutputs(NamedTuple):
    logits: Tensor


def acting_at_random(agent: Agent) -> Callable[[Inputs, Any], tuple[RandomOutputs, Any]]:
    """Stands in for the agent's forward pass, and runs no network. It takes only the actions that a mask allows."""

    def forward(inputs: Inputs, state: Any) -> tuple[RandomOutputs, Any]:
        scores = torch.zeros(*inputs.age.shape, agent.head.size, device=inputs.age.device)
        return RandomOutputs(agent.head.indifferent(agent.head(scores, inputs.action_mask))), state

    return forward
