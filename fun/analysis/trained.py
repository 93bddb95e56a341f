"""Opens a run's agent."""

from pathlib import Path
from typing import NamedTuple

import torch

from fun.agents import make_agent
from fun.agents.base import Agent
from fun.agents.feudal.agent import FeudalAgent
from fun.envs.spaces import Spaces
from fun.errors import UserError
from fun.nets.layers import set_precision
from fun.runs import checkpoints
from fun.system.hardware import choose_device, choose_dtype
from fun.training.config import TrainConfig
from fun.training.resume import stored_config


class Trained(NamedTuple):
    agent: Agent
    config: TrainConfig
    steps: int

    def feudal(self, wanted: str) -> FeudalAgent:
        """`wanted` names what the user asked for that needs goals."""
        if not isinstance(self.agent, FeudalAgent):
            raise UserError(f"{wanted} needs an agent with goals, and this run has agent={self.config.agent.name}.")
        return self.agent


def load_trained(run: str | Path, checkpoint: str = "last", device: str = "cpu", precision: str = "float32") -> Trained:
    stored = checkpoints.load_named(Path(run).expanduser(), checkpoint)
    config, shapes = stored_config(stored["config"], Path(run)), stored["summary"]["spaces"]
    with torch.random.fork_rng(devices=[]):  # the caller's random numbers stay as they were
        agent = make_agent(config.agent, Spaces.described(shapes))
    agent.load_state_dict(stored["learner"]["agent"])
    agent.to(choose_device(device)).requires_grad_(False)
    set_precision(agent, choose_dtype(precision, agent.device, agent.spaces.has_image))
    return Trained(agent, config, stored["steps"])
