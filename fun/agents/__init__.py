"""The agents. Each owns its forward pass and its loss."""

from fun.agents.base import Agent
from fun.agents.feudal import FeudalAgent
from fun.agents.flat import FlatAgent
from fun.agents.option_critic import OptionCriticAgent
from fun.config import AgentConfig, FeudalConfig, FlatConfig, OptionCriticConfig
from fun.envs.interface import Spaces

AGENTS: dict[type[AgentConfig], type[Agent]] = {
    FeudalConfig: FeudalAgent,
    FlatConfig: FlatAgent,
    OptionCriticConfig: OptionCriticAgent,
}


def make_agent(config: AgentConfig, spaces: Spaces) -> Agent:
    return AGENTS[type(config)](config, spaces)
