"""EnvPool's C++ versions of MiniGrid and other envs."""

from copy import deepcopy
from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Text

from fun.envs.cameras import Camera, ObservationCamera
from fun.envs.gym.actions import Actions
from fun.envs.gym.observations import Observations, Table
from fun.envs.interface import Envs, Step
from fun.envs.source import EnvSource
from fun.envs.spaces import Observation, Spaces
from fun.errors import UserError, near_matches
from fun.system.console import say

MISSION = "mission"  # MiniGrid's text, which EnvPool gives as bytes
ENVS_PER_THREAD = 32  # for fewer, waking a thread costs more than it saves


class EnvPool(EnvSource):
    id: str
    kwargs: dict[str, Any]

    @property
    def label(self) -> str:
        return self.id

    @property
    def longest_episode(self) -> int:
        limit = self.pool().config["max_episode_steps"]
        return limit if limit < 2**31 - 1 else super().longest_episode

    def spaces(self) -> Spaces:
        envs = PoolEnvs(self, 1, 1)
        return Spaces(envs.observations.space, envs.actions.space)

    def make(self, count: int, threads: int = 1) -> Envs:
        return PoolEnvs(self, count, threads)

    def camera(self, count: int, threads: int = 1) -> Camera:
        try:
            pool = self.pool(render_mode="rgb_array")
            pool.reset()
            pool.render()
        except Exception as error:
            say(f"Showing the observations, as {self.id} cannot draw itself: {error}")
            return ObservationCamera(self.make(count, threads))
        return PoolCamera(PoolEnvs(self, count, threads, render_mode="rgb_array"))

    def pool(self, **options: Any) -> Any:
        # In 1.2.7, the goal can be reached in only 16 of 100 levels of MultiRoom-N4-S5.
        if self.id.startswith("MiniGrid-MultiRoom"):
            raise UserError(
                f"EnvPool's {self.id} puts doors into corners, so many of its levels cannot be solved. "
                f"Use env=gym env.id=minigrid:{self.id}."
            )
        try:
            import envpool
        except ImportError as error:
            raise UserError(f"env=envpool needs a package: pip install envpool ({error})") from error
        if self.id not in (known := envpool.list_all_envs()):
            raise UserError(f"EnvPool has no env {self.id}.{near_matches(self.id, known)}")
        try:
            pool = envpool.make(self.id, "gymnasium", **deepcopy(self.kwargs) | options)
        except Exception as error:
            raise UserError(f"Cannot make the env {self.id}: {error}") from error
        if pool.config["max_num_players"] > 1:
            raise UserError(f"{self.id} needs several players.")
        return pool


class PoolEnvs(Envs):
    """It cannot be saved, so a resumed run starts new episodes."""

    def __init__(self, source: EnvPool, count: int, threads: int, **options: Any) -> None:
        threads = max(1, min(threads, count // ENVS_PER_THREAD))
        self._make = partial(source.pool, num_envs=count, num_threads=threads, **options)
        self.pool = source.pool()
        own = self.pool.single_observation_space
        self._has_text = isinstance(own, Dict) and MISSION in own.spaces
        if self._has_text:
            own = Dict({**own.spaces, MISSION: Text(own[MISSION].shape[0])})
        self.observations = Observations(own, masked=None, flatten=False, quantise=False, channels="auto")
        self.actions, self._table = Actions(self.pool.single_action_space), Table(self.observations, count)

    def _write(self, seen: Any, info: dict[str, Any]) -> None:
        if self._has_text:
            seen = seen | {MISSION: [text.tobytes().rstrip(b"\0").decode() for text in seen[MISSION]]}
        self._table.write_rows(info["env_id"], seen)

    def reset(self, seeds: np.ndarray) -> Observation:
        self.pool = self._make(env_seed=seeds.tolist())  # a pool takes its seeds only when it is made
        self._write(*self.pool.reset())
        return self._table.read(slice(None))

    def send(self, actions: np.ndarray) -> None:
        self.pool.send(np.array(self.actions.decode(actions)))

    def receive(self) -> Step:
        seen, reward, terminated, truncated, info = self.pool.recv()
        self._write(seen, info)
        ended, final = np.flatnonzero(terminated | truncated), None
        if len(ended):  # left alone, these would spend their next step on the reset
            final = self._table.read(ended.tolist())
            self._write(*self.pool.reset(ended.astype(np.int32)))
        return Step(self._table.read(slice(None)), reward, terminated, truncated, np.zeros_like(terminated), final)


class PoolCamera(Camera):
    envs: PoolEnvs

    def look(self) -> np.ndarray:
        return self.envs.pool.render(self.envs.pool.all_env_ids)
