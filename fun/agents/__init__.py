"""The agents. Each owns its forward pass, its targets and its loss."""

from collections.abc import Mapping

from torch import Tensor, nn

from fun.agents.base import Agent
from fun.agents.config import AgentConfig
from fun.agents.experience import Inputs, Metrics, Replay, Rollout, Stream, Targets
from fun.agents.feudal.agent import FeudalAgent
from fun.agents.flat import FlatAgent
from fun.agents.option_critic import OptionCriticAgent
from fun.envs.spaces import Spaces
from fun.errors import UserError

__all__ = [
    "Agent",
    "FeudalAgent",
    "FlatAgent",
    "Inputs",
    "Metrics",
    "OptionCriticAgent",
    "Replay",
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


def check_weights(agent: Agent, stored: Mapping[str, Tensor]) -> None:
    ours, theirs = ({name: tensor.shape for name, tensor in state.items()} for state in (agent.state_dict(), stored))
    if misfits := sorted({name for name, _ in ours.items() ^ theirs.items()}):
        raise UserError(
            f"The stored weights do not fit {type(agent).__name__}: {', '.join(misfits)}. "
            "Has its code, or its perception's, changed since training? A new run can take what fits, by init_from."
        )
