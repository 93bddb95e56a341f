"""The settings of a Gymnasium env, and all that is made from them."""

from collections.abc import Callable
from contextlib import closing, suppress
from copy import deepcopy
from functools import cached_property, partial
from typing import Annotated, Any, Literal, NamedTuple, Self

import cloudpickle
import gymnasium as gym
import numpy as np
from gymnasium.wrappers import RecordVideo
from optree import tree_map
from pydantic import AfterValidator, PlainSerializer, model_validator

from fun.envs.cameras import Camera, ObservationCamera
from fun.envs.gym.actions import Actions
from fun.envs.gym.batch import GymEnvs
from fun.envs.gym.camera import GymCamera, rendered
from fun.envs.gym.generators import Globals, keeping_globals
from fun.envs.gym.observations import Observations, Table, has_mask
from fun.envs.gym.parts import Channels
from fun.envs.gym.probe import Trial, has_mask_in_info, try_out
from fun.envs.gym.registered import make_registered, portable_specs
from fun.envs.interface import Envs
from fun.envs.single import Codec
from fun.envs.source import EnvSource
from fun.envs.spaces import MASK, Observation, Spaces
from fun.envs.workers import Sliced
from fun.errors import FunError, RunError, UserError
from fun.settings.parts import Plugin, check_module, plugin_of
from fun.settings.schema import AnyCase
from fun.settings.signatures import signature_of
from fun.system.console import say

SMALLEST_SLICE = 7e-4  # seconds of a batch's step; for less, the messages to a worker cost what it saves


def _with_allowed_module(typed: str) -> str:
    if module := typed.rpartition(":")[0]:
        check_module(module)
    return typed


def _writing_no_files(wrapper: Plugin) -> Plugin:
    """A stranger's run could name any folder, and a batch's envs would all write the same files."""
    if issubclass(wrapper.target.cls, RecordVideo):
        raise ValueError("RecordVideo cannot be used: clip_every and `fun video` film the env")
    return wrapper


def _name_of(function: Any) -> str | None:
    if function is None or isinstance(function, str):
        return function
    if isinstance(function, partial):
        return _name_of(function.func)
    return getattr(function, "__name__", type(function).__name__)


class Adapter(NamedTuple):
    observations: Observations
    actions: Actions


class Gym(EnvSource):
    id: Annotated[str, AfterValidator(_with_allowed_module)] | None = None
    # A run stores only the function's name, which is never looked up.
    function: Annotated[Callable[..., Any] | str | None, PlainSerializer(_name_of)] = None
    kwargs: dict[str, Any]
    wrappers: list[Annotated[Plugin, *plugin_of(gym.Wrapper, "env"), AfterValidator(_writing_no_files)]] = []  # noqa: RUF012 (pydantic copies it)
    subprocesses: Annotated[Literal["auto"], AnyCase] | bool
    action_masks: bool = False
    flatten: bool = True
    quantise: bool = True
    channels: Annotated[Channels, AnyCase] = "shorter"

    @model_validator(mode="after")
    def _names_one_env(self) -> Self:
        if self.id is None and self.function is None:
            raise ValueError("env=gym needs an env.id, such as env.id=CartPole-v1")
        if self.id is not None and self.function is not None:
            raise ValueError("env.id and env.function both name an env: give one of them")
        return self

    def __getstate__(self) -> dict[Any, Any]:
        return super().__getstate__() | {"specs": cloudpickle.dumps(portable_specs(self.id or ""))}

    def __setstate__(self, state: dict[Any, Any]) -> None:
        super().__setstate__(state)
        gym.registry.update({spec.id: spec for spec in cloudpickle.loads(state["specs"])})

    def protocol(self) -> dict[str, Any]:
        optional = self.model_dump(include={"function", "wrappers"}, exclude_defaults=True)
        return {"name": self.name, "id": self.id, "kwargs": deepcopy(self.kwargs), **optional}

    @property
    def label(self) -> str:
        return self.id or str(_name_of(self.function))

    def bytes_per_env(self) -> int:
        return 40_000_000 if self.subprocesses is True else 0

    @property
    def longest_episode(self) -> int:
        with closing(self._own_env()) as env:
            limit = 0
            while isinstance(env, gym.Wrapper):
                limit, env = max(limit, vars(env).get("_max_episode_steps", 0)), env.env
            # MiniGrid and POPGym count their steps themselves.
            own = [getattr(env, name, None) for name in ("max_steps", "max_episode_length")]
        return limit or max([super().longest_episode, *(steps for steps in own if isinstance(steps, int))])

    def spaces(self) -> Spaces:
        observations, actions = self.adapter()
        return Spaces(observations.space, actions.space)

    def make(self, count: int, threads: int = 1) -> Envs:
        adapter = self.adapter()
        batch = partial(GymEnvs, self._own_env, *adapter)
        if self.subprocesses is True:
            return Sliced(batch, count, count, one_here=False)
        if self.subprocesses == "auto" and min(count, threads) > 1:
            trial = self._try_out(adapter)
            slices = min(count, threads, int(count * trial.seconds_per_step / SMALLEST_SLICE))
            if slices > 1:
                with suppress(FunError):  # the env does not travel, but works here
                    return Sliced(partial(self._batch_like, trial, adapter), count, slices, one_here=True)
        return batch(count)

    def _try_out(self, adapter: Adapter) -> Trial:
        with closing(self._own_env()) as env:
            return try_out(env, *adapter)

    def _batch_like(self, trial: Trial, adapter: Adapter, count: int) -> Envs:
        """Another process lacks whatever the user's script has changed in the env's module."""
        if self._try_out(adapter).trace != trial.trace:
            raise RunError("The env behaves differently in another process.")
        return GymEnvs(self._own_env, *adapter, count)

    def single(self) -> gym.Env:
        return self._own_env(checked=True)

    def codec(self, spaces: Spaces) -> Codec:
        return GymCodec(self, spaces)

    def camera(self, count: int, threads: int = 1) -> Camera:
        observations, actions = self.adapter()
        try:
            if drawing := self._drawing():
                with closing(drawing()) as env:
                    with keeping_globals(), Globals(0):
                        env.reset(seed=0)
                    first = rendered(env)
                return GymCamera(GymEnvs(drawing, observations, actions, count), first)
        except Exception as error:  # which must not end a training run at its first clip
            say(f"Showing the observations, as {self.label} cannot draw itself: {error}")
        return ObservationCamera(GymEnvs(self._own_env, observations, actions, count))

    def _drawing(self) -> Callable[[], gym.Env] | None:
        """Makes an env whose `render` gives a picture."""
        with closing(self._own_env()) as env:
            if env.render_mode == "rgb_array":
                return self._own_env
            offered = "rgb_array" in env.metadata.get("render_modes", [])
        if callable(self.function):
            parameters = signature_of(self.function).parameters.values()
            offered &= any(p.name == "render_mode" or p.kind == p.VAR_KEYWORD for p in parameters)
        return partial(self._own_env, render_mode="rgb_array") if offered else None

    def adapter(self) -> Adapter:
        with closing(self._own_env()) as env:
            own, actions = env.observation_space, Actions(env.action_space)
            masked = self.action_masks and actions.choices and (has_mask(own) or has_mask_in_info(env, actions))
        observations = Observations(own, actions if masked else None, self.flatten, self.quantise, self.channels)
        return Adapter(observations, actions)

    def _own_env(self, checked: bool = False, **more: Any) -> gym.Env:
        """The user's env inside the user's wrappers."""
        if isinstance(self.function, str):
            raise UserError(
                f"This env was made by the function {self.function}, which a run does not store."
                f" Pass it again from Python, as env={self.function}."
            )
        try:
            # A constructor gets no seed, so whatever it draws must be the same each time.
            with keeping_globals(), Globals(0):
                kwargs = deepcopy(self.kwargs) | more
                env = self.function(**kwargs) if self.function else make_registered(str(self.id), kwargs, checked)
                if not isinstance(env, gym.Env):
                    raise TypeError(f"the function gave {type(env).__name__} and no gymnasium.Env")
                for wrapper in self.wrappers:
                    env = deepcopy(wrapper).build(env)
        except FunError:
            raise
        except Exception as error:
            raise UserError(f"Cannot make the env {self.label}: {error}") from error
        return env


class GymCodec(Codec):
    """Makes an env only when it is first used, so a run whose env is not at hand can still be opened."""

    def __init__(self, source: Gym, spaces: Spaces) -> None:
        super().__init__(spaces)
        self._source = source

    @cached_property
    def _adapter(self) -> Adapter:
        return self._source.adapter()

    def encode(self, observation: Any, info: dict[str, Any] | None = None) -> Observation:
        observations = self._adapter.observations
        if observations.mask_in_info and info is None:
            raise UserError(f'{self._source.label} has its mask in info["{MASK}"]: pass info= with the observation.')
        table = Table(observations, 1)
        table.write(0, observation, info or {}, check=True)
        return tree_map(lambda rows: rows[0], table.read([0]))

    def decode(self, action: np.ndarray) -> Any:
        return self._adapter.actions.decode(np.asarray(action)[None])[0]
