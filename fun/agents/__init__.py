"""The agents. Each owns its forward pass, its targets and its loss."""

from torch import nn

from fun.agents.base import Agent, Inputs, Metrics, Rollout, Stream, Targets
from fun.agents.config import AgentConfig
from fun.agents.feudal.agent import FeudalAgent
from fun.agents.flat import FlatAgent
from fun.agents.option_critic import OptionCriticAgent
from fun.envs.spaces import Spaces

__all__ = [
    "Agent",
    "FeudalAgent",
    "FlatAgent",
    "Inputs",
    "Metrics",
    "OptionCriticAgent",
    "Rollout",
    "Stream",
    "Targets",
]

AGENTS = {
    "fun": "fun.agents.FeudalAgent",
    "lstm": "fun.agents.FlatAgent",
    "dlstm": "fun.agents.FlatAgent",
    "option_critic": "fun.agents.OptionCriticAgent",
}


def make_agent(config: AgentConfig, spaces: Spaces) -> Agent:
    """In eval mode for good: acting and learning must compute the same, which dropout or batch norm would not."""
    agent = config.target.cls(config, spaces).eval()
    for layer in agent.modules():
        if isinstance(layer, nn.RNNBase):  # cuDNN has their gradient only in training mode
            layer.train().dropout = 0.0
    return agent
