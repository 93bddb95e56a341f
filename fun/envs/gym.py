"""Any Gymnasium env with discrete actions."""

import zlib
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Box, Discrete
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from gymnasium.wrappers import FlattenObservation, TransformAction, TransformObservation

from fun.envs.cameras import Camera, ObservationCamera
from fun.envs.interface import Envs, Step
from fun.envs.single import Codec
from fun.envs.source import EnvSource
from fun.envs.spaces import Spaces
from fun.errors import UserError
from fun.system.console import say

SMALLEST_IMAGE = 20  # the CNN's receptive field
LONGEST_REPLAY = 10_000


class Gym(EnvSource):
    id: str
    kwargs: dict[str, Any]
    subprocesses: bool

    def protocol(self) -> dict[str, Any]:
        return {"name": self.name, "id": self.id, "kwargs": self.kwargs}

    @property
    def label(self) -> str:
        return self.id

    def bytes_per_env(self) -> int:
        return 40_000_000 if self.subprocesses else 0

    def spaces(self) -> Spaces:
        with closing(make_gym_env(self)) as env:
            return Spaces(env.observation_space, env.action_space)

    def make(self, count: int, threads: int = 1) -> Envs:
        return GymEnvs(self, count)

    def single(self) -> gym.Env:
        return _take_apart(make_gym_env(self))[0]

    def codec(self, spaces: Spaces) -> Codec:
        return GymCodec(self, spaces)

    def camera(self, count: int, threads: int = 1) -> Camera:
        rendering = self.model_copy(update={"kwargs": self.kwargs | {"render_mode": "rgb_array"}})
        with make_gym_env(self) as env:
            can_render = "rgb_array" in env.metadata.get("render_modes", [])
        if can_render:
            try:
                with make_gym_env(rendering) as env:
                    env.reset(seed=0)
                    env.render()
                return GymCamera(RenderingEnvs(rendering, count))
            except gym.error.DependencyNotInstalled as error:  # which must not end a training run at its first clip
                say(f"Showing the observations, as {self.id} cannot draw itself: {error}")
        return ObservationCamera(self.make(count))


def _as_image(frames: np.ndarray) -> np.ndarray:
    """[H, W], [H, W, C], [C, H, W] or [stack, H, W, C] as [H, W, channels]."""
    if frames.ndim == 4 or (frames.ndim == 3 and frames.shape[0] < frames.shape[2]):
        frames = np.moveaxis(frames, 0, 2)
    return frames.reshape(*frames.shape[:2], -1)


def _with_our_observations(env: gym.Env) -> gym.Env:
    space = env.observation_space
    if isinstance(space, Box) and 2 <= len(space.shape) <= 4 and space.is_bounded():
        shape = _as_image(space.low).shape
        if min(shape[:2]) >= SMALLEST_IMAGE:
            pixels = Box(0, 255, shape, np.uint8)
            if space.dtype == np.uint8:
                return TransformObservation(env, lambda seen: _as_image(np.asarray(seen)), pixels)
            low, span = float(space.low.min()), float(space.high.max()) - float(space.low.min())
            return TransformObservation(
                env,
                lambda seen: _as_image(np.rint((seen - low) * (255 / span)).clip(0, 255).astype(np.uint8)),
                pixels,
            )
    if not space.is_np_flattenable:
        raise UserError(f"The env's observations must have a fixed size, but they are {space}.")
    flat: gym.Env = FlattenObservation(env)
    vector = Box(-np.inf, np.inf, flat.observation_space.shape, np.float32)
    return TransformObservation(flat, lambda seen: seen.astype(np.float32), vector)


class Replayable(gym.Wrapper):
    """Gymnasium has no way to save an env, but an episode follows from its generator and its actions."""

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict]:
        self._start = (seed, self.np_random.bit_generator.state if seed is None else None)
        self._actions: list[int] = []
        self._seen, _ = self.env.reset(seed=seed, options=options)
        return self._seen, {}

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict]:
        if len(self._actions) <= LONGEST_REPLAY:
            self._actions.append(int(action))
        self._seen, reward, terminated, truncated, _ = self.env.step(action)
        return self._seen, reward, terminated, truncated, {}

    def snapshot(self) -> tuple | None:
        if len(self._actions) > LONGEST_REPLAY:
            return None
        return (*self._start, list(self._actions), zlib.crc32(self._seen.tobytes()))

    def replay(self) -> np.ndarray | None:
        """Plays `saved` again. None if it leads elsewhere: the env has some other source of change."""
        seed, generator, actions, checksum = self.get_wrapper_attr("saved")
        if seed is None:
            self.np_random.bit_generator.state = generator
        self.reset(seed=seed)
        if any(any(self.step(action)[2:4]) for action in actions):
            return None
        return self._seen if zlib.crc32(self._seen.tobytes()) == checksum else None


def make_gym_env(config: Gym) -> gym.Env:
    import ale_py

    gym.register_envs(ale_py)
    try:
        env = gym.make(config.id, **config.kwargs)
    except Exception as error:
        raise UserError(f"Cannot make the env {config.id}: {error}") from error
    actions = env.action_space
    if not isinstance(actions, Discrete):
        kind = "continuous" if isinstance(actions, Box) else "not one discrete choice"
        raise UserError(f"The actions of {config.id} are {kind}: {actions}. Only Discrete actions are supported.")
    env = TransformAction(env, lambda action: int(action + actions.start), Discrete(actions.n))
    return Replayable(_with_our_observations(env))


def _take_apart(adapted: Any) -> tuple[gym.Env, list[Callable[[Any], Any]], Callable[[int], int]]:
    """The user's own env, and the very functions that training puts between it and the agent."""
    conversions: list[Callable[[Any], Any]] = []
    while not isinstance(adapted, TransformAction):
        if isinstance(adapted, gym.ObservationWrapper):
            conversions.insert(0, adapted.observation)
        adapted = adapted.env
    return adapted.env, conversions, adapted.action


class GymCodec(Codec):
    def __init__(self, config: Gym, spaces: Spaces) -> None:
        super().__init__(spaces)
        with make_gym_env(config) as adapted:
            _, self._conversions, self._to_env = _take_apart(adapted)

    def encode(self, observation: Any, info: dict[str, Any] | None = None) -> Any:
        for convert in self._conversions:
            observation = convert(observation)
        return super().encode(observation)

    def decode(self, action: np.ndarray) -> Any:
        return self._to_env(int(action))


class GymEnvs(Envs):
    def __init__(self, config: Gym, count: int) -> None:
        makers = [partial(make_gym_env, config)] * count
        self._envs = (
            # Forking a process that runs threads can hang it.
            AsyncVectorEnv(makers, context="spawn", autoreset_mode=AutoresetMode.SAME_STEP)
            if config.subprocesses
            else SyncVectorEnv(makers, autoreset_mode=AutoresetMode.SAME_STEP)
        )

    def reset(self, seeds: np.ndarray) -> np.ndarray:
        return self._envs.reset(seed=seeds.tolist())[0]

    def send(self, actions: np.ndarray) -> None:
        if isinstance(self._envs, AsyncVectorEnv):
            self._envs.step_async(actions)
        self._actions = actions

    def receive(self) -> Step:
        envs = self._envs
        result: tuple = envs.step_wait() if isinstance(envs, AsyncVectorEnv) else envs.step(self._actions)
        observation, reward, terminated, truncated, info = result
        ended = terminated | truncated
        final = np.stack(info["final_obs"][ended]) if ended.any() else None
        return Step(observation, reward, terminated, truncated, np.zeros_like(ended), final)

    def snapshot(self) -> Any:
        episodes = list(self._envs.call("snapshot"))
        return None if None in episodes else episodes

    def restore(self, snapshot: Any) -> np.ndarray | None:
        self._envs.set_attr("saved", snapshot)
        seen = self._envs.call("replay")
        return None if any(observation is None for observation in seen) else np.stack(seen)

    def close(self) -> None:
        self._envs.close(terminate=True)


class RenderingEnvs(GymEnvs):
    def render(self) -> np.ndarray:
        return np.stack(self._envs.call("render"))[..., :3]


class GymCamera(Camera):
    envs: RenderingEnvs

    def look(self) -> np.ndarray:
        return self.envs.render()
