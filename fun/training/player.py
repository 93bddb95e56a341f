"""An agent playing one batch of envs, step by step."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from fun.agents.base import Agent, Inputs
from fun.envs.interface import Envs, Step
from fun.errors import FunError, RunError
from fun.training.graphs import graphed_if
from fun.training.hardware import upload
from fun.trees import leaves, select_envs, with_leaves


class Game(NamedTuple):
    env: int
    score: float
    length: int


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
        raise RunError(f"The env crashed with {type(error).__name__}: {error}") from error


class Player:
    """Call `act`, then `observe`. Between the two the envs run, and the caller is free."""

    COUNTERS = ("age", "action", "reward", "score")

    def __init__(self, agent: Agent, envs: Envs, count: int, clip_rewards: bool, graphs: bool = False) -> None:
        self.agent, self.envs, self.count, self.device = agent, envs, count, agent.device
        self.largest_reward = 1 if clip_rewards else np.inf
        self.forward: Callable[[Inputs, Any], tuple[Any, Any]] = agent  # an experiment may put in its own
        self._choose = graphed_if(graphs, self.choose)

    def reset(self, seeds: np.ndarray) -> None:
        with blaming_the_env():
            self.observation = self.envs.reset(seeds)
        self.state = self.agent.initial_state(self.count)
        self.age = np.zeros(self.count, np.int64)
        self.action = np.zeros(self.count, np.int64)
        self.reward = np.zeros(self.count, np.float32)
        self.score = np.zeros(self.count)

    def inputs(self, noise: Tensor) -> Inputs:
        """What the agent sees now, as [1, B, …]."""
        arrays = (self.observation, self.age, self.action, self.reward)
        return Inputs._make([*(upload(array[None], self.device) for array in arrays), noise])

    @torch.inference_mode()
    def choose(self, inputs: Inputs, state: Any, gumbel: Tensor) -> tuple[Tensor, Any, Any]:
        outputs, state = self.forward(inputs, state)
        return (outputs.logits + gumbel).argmax(-1)[0], outputs, state

    def act(self, inputs: Inputs, gumbel: Tensor) -> Any:
        """Sends the envs their actions, and returns the agent's outputs."""
        action, outputs, self.state = self._choose(inputs, self.state, gumbel)
        self.action = action.cpu().numpy()
        with blaming_the_env():
            self.envs.send(self.action)
        return outputs

    def observe(self, noise: Tensor) -> tuple[Step, list[Game], Ending | None]:
        """Waits for the envs. `noise` is that of the next step, which a final observation stands in for."""
        with blaming_the_env():
            step = self.envs.receive()
        self.reward = step.reward.clip(-self.largest_reward, self.largest_reward).astype(np.float32)
        self.observation, self.age, self.score = step.observation, self.age + 1, self.score + step.reward
        if step.final_observation is None:
            return step, [], None
        ended = np.flatnonzero(step.ended)
        games = [Game(int(env), float(self.score[env]), int(self.age[env])) for env in ended]
        arrays = (step.final_observation, self.age[ended], self.action[ended], self.reward[ended])
        rows = upload(ended, self.device)
        inputs = Inputs._make([*(upload(array[None], self.device) for array in arrays), noise[:, rows]])
        self.age[ended] = self.score[ended] = 0
        return step, games, Ending(ended, inputs, select_envs(self.state, rows))

    def snapshot(self) -> dict[str, Any] | None:
        """None if the envs cannot be saved."""
        if (envs := self.envs.snapshot()) is None:
            return None
        counters = {name: torch.tensor(getattr(self, name)) for name in self.COUNTERS}
        return {"envs": envs, "state": [leaf.cpu().clone() for leaf in leaves(self.state)], **counters}

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """Needs a `reset` before it, and another after it if it fails."""
        with blaming_the_env():
            observation = self.envs.restore(snapshot["envs"])
        if observation is None:
            return False
        self.observation = observation
        self.state = with_leaves(self.state, (leaf.to(self.device) for leaf in snapshot["state"]))
        for name in self.COUNTERS:
            setattr(self, name, snapshot[name].numpy())
        return True
