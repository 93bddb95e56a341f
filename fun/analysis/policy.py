"""A trained agent as a policy for an ordinary Gymnasium loop."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium.wrappers import TransformAction

from fun.analysis.step import RecurrentStep
from fun.analysis.trained import Trained
from fun.config import AtariConfig, GymConfig
from fun.envs.atari import AtariEnvs
from fun.envs.gym import make_gym_env
from fun.envs.interface import Spaces
from fun.envs.tasks.single import TaskEnv
from fun.errors import UserError
from fun.objectives.actor_critic import gumbel_noise


class AtariGame(TaskEnv):
    """One game under a run's protocol. It resets and steps its batch of one as a built-in task does."""

    def __init__(self, config: AtariConfig, spaces: Spaces) -> None:
        self.task = AtariEnvs(config, 1, threads=1)  # type: ignore[assignment]
        self.observation_space = gym.spaces.Box(0, 255, spaces.shape, np.uint8)
        self.action_space = gym.spaces.Discrete(spaces.actions)


def _take_apart(adapted: Any) -> tuple[gym.Env, list[Callable[[Any], Any]], Callable[[int], int]]:
    """The user's own env, and the very functions that training puts between it and the agent."""
    conversions: list[Callable[[Any], Any]] = []
    while not isinstance(adapted, TransformAction):
        if isinstance(adapted, gym.ObservationWrapper):
            conversions.insert(0, adapted.observation)
        adapted = adapted.env
    return adapted.env, conversions, adapted.action


class Policy:
    """Plays one game at a time. Call `reset` before each."""

    def __init__(self, trained: Trained, greedy: bool, seed: int) -> None:
        self.agent, self.config, self.steps = trained
        self.greedy, self._step = greedy, RecurrentStep(self.agent)
        self._generator = torch.Generator(self.agent.device).manual_seed(seed)
        self._conversions: list[Callable[[Any], Any]] = []
        self._to_env: Callable[[int], int] = int
        if isinstance(self.config.env, GymConfig):
            with make_gym_env(self.config.env) as adapted:
                _, self._conversions, self._to_env = _take_apart(adapted)
        self.reset()

    def make_env(self) -> gym.Env:
        """The env that the agent was trained on."""
        config = self.config.env
        if isinstance(config, AtariConfig):
            return AtariGame(config, self.agent.spaces)
        if isinstance(config, GymConfig):
            return _take_apart(make_gym_env(config))[0]
        return TaskEnv(config.name, **config.parameters())

    def reset(self) -> None:
        self._inputs = self._step.first_inputs(1)

    def encode(self, observation: Any) -> np.ndarray:
        """An observation of the env as the array that the agent, and an exported one, takes."""
        spaces = self.agent.spaces
        try:
            for convert in self._conversions:
                observation = convert(observation)
            encoded = np.array(observation, spaces.dtype, order="C")
        except (ValueError, TypeError, LookupError) as error:
            raise UserError(f"This is not an observation of {self.config.env.label}: {error}") from error
        if encoded.shape != spaces.shape:
            raise UserError(f"The agent takes observations of shape {spaces.shape}, not {encoded.shape}.")
        return encoded

    @torch.no_grad()
    def act(self, observation: Any, reward: float | None = None) -> int:
        """`reward` is the last step's. Only an agent with `previous_reward` needs it."""
        inputs, device = self._inputs, self.agent.device
        if reward is None and self.config.agent.previous_reward and inputs["age"] > 0:
            raise UserError("This agent has previous_reward=true, so it needs act(observation, reward).")
        largest = 1 if self.config.env.clip_rewards else np.inf
        inputs["observation"] = torch.from_numpy(self.encode(observation))[None].to(device)
        inputs["previous_reward"].fill_(float(reward or 0)).clamp_(-largest, largest)
        inputs["uniform"].uniform_(generator=self._generator)
        logits, _, inputs["state"] = self._step(**inputs)
        self.probabilities = logits[0].softmax(-1).cpu().numpy()
        gumbel = gumbel_noise(logits.shape, self._generator, device) * (not self.greedy)
        inputs["previous_action"], inputs["age"] = (logits + gumbel).argmax(-1), inputs["age"] + 1
        return self._to_env(int(inputs["previous_action"]))
