"""A trained agent as a policy for an ordinary Gymnasium loop."""

from typing import Any

import gymnasium as gym
import numpy as np
import torch
from optree import tree_map

from fun.acting.actor import Actor
from fun.analysis.trained import Trained
from fun.envs.spaces import Observation
from fun.errors import UserError


class Policy:
    """Plays one episode at a time. Call `reset` before each."""

    def __init__(self, trained: Trained, greedy: bool, seed: int) -> None:
        self.agent, self.config, self.steps = trained
        self.greedy, self._actor = greedy, Actor(self.agent, 1, self.config.env.clip_rewards)
        self._generator = torch.Generator(self.agent.device).manual_seed(seed)
        self._codec = self.config.env.codec(self.agent.spaces)
        self._shapes = tree_map(lambda space: space.shape, self.agent.spaces.parts)
        self.reset()

    def make_env(self) -> gym.Env:
        """The env that the agent was trained on, with the changes that it was loaded with."""
        return Trained(self.agent, self.config, self.steps).under({}).config.env.single()

    def reset(self) -> None:
        self._actor.begin()
        self._logits: torch.Tensor | None = None

    @property
    def probabilities(self) -> np.ndarray | None:
        """Of each choice or switch, at the last `act`. None for continuous actions."""
        chances = None if self._logits is None else self.agent.head.probabilities(self._logits)
        return None if chances is None else chances.cpu().numpy()

    def encode(self, observation: Any, info: dict[str, Any] | None = None) -> Observation:
        """An observation of the env as the arrays that the agent, and an exported one, takes."""
        try:
            encoded = self._codec.encode(observation, info)
        except (ValueError, TypeError, LookupError) as error:
            raise UserError(f"This is not an observation of {self.config.env.label}: {error}") from error
        if (given := tree_map(lambda part: part.shape, encoded)) != self._shapes:
            raise UserError(f"The agent takes observations of shape {self._shapes}, not {given}.")
        return encoded

    @torch.inference_mode()
    def act(self, observation: Any, reward: float | None = None, info: dict[str, Any] | None = None) -> Any:
        """Only an agent with `previous_reward` needs the last step's reward, and only a mask needs its `info`."""
        actor, encoded = self._actor, self.encode(observation, info)
        if self._logits is not None:
            if reward is None and self.config.agent.previous_reward:
                raise UserError("This agent has previous_reward=true, so it needs act(observation, reward).")
            actor.rewarded(np.reshape(0.0 if reward is None else reward, 1))
        noise, action_noise = actor.draw_calm_noise(self._generator, self.greedy)
        inputs = actor.inputs(tree_map(lambda part: part[None], encoded), noise)
        self._logits = actor.act(inputs, action_noise).logits[0, 0]
        return self._codec.decode(self.agent.head.to_env(actor.action)[0])
