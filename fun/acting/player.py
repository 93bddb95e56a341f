"""An agent playing one batch of envs, step by step."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from optree import tree_leaves, tree_structure
from torch import Tensor

from fun.acting.actor import Actor
from fun.agents import Agent, Inputs
from fun.envs import Envs, Step
from fun.envs.interface import crash
from fun.errors import FunError
from fun.objectives.batches import select_envs
from fun.system.hardware import upload


class Episode(NamedTuple):
    env: int
    score: float
    length: int
    info: dict[str, float]  # the numbers in the env's last `info`


class Ending(NamedTuple):
    """The final observations of some envs, with all else that the agent needs to evaluate them."""

    envs: np.ndarray
    inputs: Inputs
    state: Any


@contextmanager
def blaming_the_env() -> Iterator[None]:
    try:
        yield
    except FunError:
        raise
    except Exception as error:
        raise crash(error) from error


class Player(Actor):
    """Call `act`, then `observe`. Between the two the envs run, and the caller is free."""

    COUNTERS = ("age", "action", "reward", "score")

    def __init__(self, agent: Agent, envs: Envs, count: int, clip_rewards: bool, graphs: bool = False) -> None:
        super().__init__(agent, count, clip_rewards, graphs)
        self.envs = envs

    def reset(self, seeds: np.ndarray) -> None:
        with blaming_the_env():
            self.observation = self.envs.reset(seeds)
        self.begin()
        self.score = np.zeros(self.count)

    def act(self, inputs: Inputs, action_noise: Tensor) -> Any:
        """Also sends the envs their actions."""
        outputs = super().act(inputs, action_noise)
        with blaming_the_env():
            self.envs.send(self.agent.head.to_env(self.action))
        return outputs

    def observe(self, noise: Tensor) -> tuple[Step, list[Episode], Ending | None]:
        """Waits for the envs. `noise` is that of the next step, which a final observation stands in for."""
        with blaming_the_env():
            step = self.envs.receive()
        self.rewarded(step.reward)
        self.observation, self.score = step.observation, self.score + step.reward
        if step.final_observation is None:
            return step, [], None
        ended = np.flatnonzero(step.ended)
        episodes = [
            Episode(int(env), float(self.score[env]), int(self.age[env]), info)
            for env, info in zip(ended, step.final_info or [{}] * len(ended), strict=True)
        ]
        rows = upload(ended, self.device)
        inputs = self.inputs(step.final_observation, noise[:, rows], ended)
        self.age[ended] = self.score[ended] = 0
        return step, episodes, Ending(ended, inputs, select_envs(self.state, rows))

    def snapshot(self) -> dict[str, Any] | None:
        """None if the envs cannot be saved."""
        if (envs := self.envs.snapshot()) is None:
            return None
        counters = {name: torch.tensor(getattr(self, name)) for name in self.COUNTERS}
        return {"envs": envs, "state": [leaf.cpu().clone() for leaf in tree_leaves(self.state)], **counters}

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """Needs a `reset` before it, and another after it if it fails."""
        with blaming_the_env():
            observation = self.envs.restore(snapshot["envs"])
        if observation is None:
            return False
        self.observation = observation
        self.state = tree_structure(self.state).unflatten(leaf.to(self.device) for leaf in snapshot["state"])
        for name in self.COUNTERS:
            setattr(self, name, snapshot[name].numpy())
        return True
