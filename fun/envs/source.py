"""A kind of env with its settings: all that the rest of fun asks about an env."""

from abc import abstractmethod
from typing import Annotated, Any

import gymnasium as gym
import numpy as np
from pydantic import Field

from fun.envs.cameras import Camera, ObservationCamera
from fun.envs.interface import Envs
from fun.envs.single import Codec, SingleEnv
from fun.envs.spaces import Spaces
from fun.settings.parts import Part
from fun.settings.schema import Count


class EnvSource(Part):
    """A subclass adds its settings as fields, and provides at least `spaces` and `make`."""

    name: str
    num_envs: Annotated[int, Field(ge=1, le=65_536)]
    groups: Count
    clip_rewards: bool

    @abstractmethod
    def spaces(self) -> Spaces: ...

    @abstractmethod
    def make(self, count: int, threads: int = 1) -> Envs:
        """A batch of envs that may use this many cores."""

    def single(self) -> gym.Env:
        """One env for a user's own loop."""
        return SingleEnv(self.make(1), self.spaces())

    def codec(self, spaces: Spaces) -> Codec:
        """Translates between the env of `single` and an agent that was trained with `spaces`."""
        return Codec(spaces)

    def camera(self, count: int, threads: int = 1) -> Camera:
        return ObservationCamera(self.make(count, threads))

    def parameters(self) -> dict[str, Any]:
        """The settings of this kind of env alone."""
        return self.model_dump(exclude=set(EnvSource.model_fields))

    def protocol(self) -> dict[str, Any]:
        """What must be equal for two scores to be comparable."""
        return {"name": self.name, **self.parameters()}

    @property
    def label(self) -> str:
        return self.name

    @property
    def frames_per_step(self) -> int:
        """For how many ticks of the env's own clock an action lasts."""
        return 1

    @property
    def steps_per_second(self) -> int:
        """At which a film of the env looks natural."""
        return 10

    @property
    def longest_episode(self) -> int:
        """The steps after which an evaluation gives up on an episode. Never below the env's own limit."""
        return 27_000

    @property
    def has_few_starts(self) -> bool:
        """Whether a seed only picks one of a few starts, so that two episodes which agree are one, played twice."""
        return False

    def human_normalised(self, score: float) -> float | None:
        """0 for random play and 1 for a human, where both are known."""
        return None

    def bytes_per_env(self) -> int:
        """As far as it is known."""
        return 0


def env_seeds(key: list[int], envs: range) -> np.ndarray:
    """A 31-bit seed per env. With `seed + i`, runs with neighbouring seeds would share nearly all episodes."""
    return np.array([np.random.SeedSequence(key, spawn_key=[env]).generate_state(1)[0] >> 1 for env in envs], np.int32)
