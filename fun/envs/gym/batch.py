"""Gymnasium envs that take their steps one after another, in this process."""

import math
import zlib
from collections.abc import Callable
from contextlib import nullcontext
from numbers import Real
from typing import Any

import gymnasium as gym
import numpy as np
from optree import tree_leaves

from fun.envs.gym.actions import Actions
from fun.envs.gym.generators import Globals, generators_of, keeping_globals, plain, set_state, state_of
from fun.envs.gym.observations import Observations, Table
from fun.envs.interface import Envs, Step
from fun.envs.spaces import Observation

LONGEST_REPLAY = 10_000
WATCHED_STEPS = 100  # after which envs that have not drawn from Python's global generator share one, until one does


class Replayable:
    """Gymnasium has no way to save an env, but an episode follows from its generators and its actions."""

    def __init__(self, env: gym.Env) -> None:
        self.env = env

    def seed(self, seed: int) -> None:
        self.globals = Globals(seed)
        self.env.action_space.seed(seed)

    def reset(self, seed: int | None = None, globals_seed: int | None = None) -> tuple[Any, dict[str, Any]]:
        states = list(map(state_of, generators_of(self.env))) if seed is None else [None]
        self.globals.start(self.globals.next_seed if globals_seed is None else globals_seed)
        self._start = seed, states
        self.actions: list[Any] = []
        with self.globals:
            return self.env.reset(seed=seed)

    def snapshot(self, checksum: int) -> tuple:
        seed, states = self._start
        usual, *others = plain(states)
        return seed, usual, list(self.actions), checksum, others, self.globals.seed

    def rewind(self, snapshot: tuple) -> tuple[Any, dict[str, Any]]:
        """Starts the snapshot's episode again."""
        seed, usual, _, _, *rest = snapshot
        others, globals_seed = rest or ([], None)
        self.globals.numpy_only = False
        if seed is None:
            for generator, state in zip(generators_of(self.env), [usual, *others], strict=False):
                set_state(generator, state)
        return self.reset(seed, globals_seed)


def _numbers(info: dict[str, Any]) -> dict[str, float]:
    values = {key: v.item() if isinstance(v, np.ndarray | np.generic) and v.size == 1 else v for key, v in info.items()}
    return {str(key): float(value) for key, value in values.items() if isinstance(value, Real) and math.isfinite(value)}


class GymEnvs(Envs):
    def __init__(self, make: Callable[[], gym.Env], observations: Observations, actions: Actions, count: int) -> None:
        self.members = [Replayable(make()) for _ in range(count)]
        self._actions, self._seen, self._final = actions, Table(observations, count), Table(observations, count)

    def reset(self, seeds: np.ndarray) -> Observation:
        with keeping_globals():
            for row, (member, seed) in enumerate(zip(self.members, seeds.tolist(), strict=True)):
                member.seed(seed)
                self._seen.write(row, *member.reset(seed), check=True)
        self._shared, self._steps = Globals(int(seeds[0])), 0
        return self._seen.read(slice(None))

    def send(self, actions: np.ndarray) -> None:
        self._sent = actions.tolist(), self._actions.decode(actions)

    def receive(self) -> Step:
        rewards, ended, infos, write = [], [], [], self._seen.write
        terminated, truncated, life_lost = np.zeros((3, len(self.members)), bool)
        with keeping_globals(), self._shared if self._shares_python() else nullcontext():
            for row, (member, chosen, action) in enumerate(zip(self.members, *self._sent, strict=True)):
                if len(member.actions) <= LONGEST_REPLAY:
                    member.actions.append(chosen)
                with member.globals:
                    seen, reward, over, cut, info = member.env.step(action)
                rewards.append(reward if isinstance(reward, float | int) else np.asarray(reward).item())
                if over or cut:
                    terminated[row], truncated[row] = bool(over), bool(cut)
                    self._final.write(row, seen, info)
                    ended.append(row)
                    infos.append(_numbers(info))
                    seen, info = member.reset()
                write(row, seen, info)
        observation, final = self._seen.read(slice(None)), self._final.read(ended) if ended else None
        numbers = infos if any(infos) else None
        return Step(observation, np.array(rewards, float), terminated, truncated, life_lost, final, numbers)

    def _shares_python(self) -> bool:
        self._steps += 1
        own = [member.globals for member in self.members]
        if self._steps == WATCHED_STEPS or (self._shared.used_python and own[0].numpy_only):
            unused = not any(generators.used_python for generators in [self._shared, *own])
            for generators in own:
                generators.numpy_only = unused
        return own[0].numpy_only

    def _checksum(self, row: int) -> int:
        return zlib.crc32(b"".join(part.tobytes() for part in tree_leaves(self._seen.read([row]))))

    def snapshot(self) -> list[tuple] | None:
        if any(len(member.actions) > LONGEST_REPLAY for member in self.members):
            return None
        return [member.snapshot(self._checksum(row)) for row, member in enumerate(self.members)]

    def restore(self, snapshot: list[tuple]) -> Observation | None:
        self._steps = 0
        with keeping_globals():
            exact = all(self._replay(row, saved) for row, saved in enumerate(snapshot))
        return self._seen.read(slice(None)) if exact else None

    def _replay(self, row: int, saved: tuple) -> bool:
        """False if it leads elsewhere: the env has some other source of change."""
        member, (actions, checksum) = self.members[row], saved[2:4]
        self._seen.write(row, *member.rewind(saved))
        member.actions = list(actions)
        for action in self._actions.decode(np.array(actions, self._actions.space.dtype)) if actions else []:
            with member.globals:
                seen, _, over, cut, info = member.env.step(action)
            if over or cut:
                return False
            self._seen.write(row, seen, info)
        return self._checksum(row) == checksum

    def close(self) -> None:
        for member in self.members:
            member.env.close()
