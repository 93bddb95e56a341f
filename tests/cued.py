"""An env source with any kind of observation and action: do what the cue says."""

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete
from optree import tree_map

from fun.envs import Envs, Spaces, Step
from fun.envs.spaces import MASK, grid, image, mask, vector
from fun.envs.tasks.sources import CompassSource

# Each with the right action for either cue.
ACTIONS = {
    "choice": (Discrete(3), [0, 2]),
    "choices": (MultiDiscrete([2, 3]), [[0, 1], [1, 2]]),
    "switches": (MultiBinary(2), [[0, 1], [1, 0]]),
    "box": (Box(np.float32([10, -0.1]), np.float32([30, 0.3])), [[10, 0.3], [25, 0]]),
}
OBSERVATIONS = {
    "vector": vector(2),
    "floats": image((20, 20, 1), np.float32),
    "grid": grid((3, 3, 2), 5),
    "dict": Dict(picture=image((20, 20, 1)), board=grid((3, 3, 1), 2), speed=vector(1)),
}


def cued(sees="vector", does="choice", masked=False):
    """The overrides for `fun train`."""
    own = ["_target_=tests.cued.Cued", f"sees={sees}", f"does={does}", f"masked={masked}"]
    return ["env=compass", *(f"++env.{setting}" for setting in own)]


class Cued(CompassSource):
    sees: str
    does: str
    masked: bool

    def spaces(self):
        seen, action = OBSERVATIONS[self.sees], ACTIONS[self.does][0]
        if self.masked:
            choices = action.n if self.does == "choice" else action.nvec.sum()
            seen = Dict({**(seen.spaces if self.sees == "dict" else {"seen": seen}), MASK: mask(int(choices))})
        return Spaces(seen, action)

    def make(self, count, threads=1):
        return CuedEnvs(self, count)


class CuedEnvs(Envs):
    """Episodes last three steps. It refuses an action that is out of bounds or masked."""

    def __init__(self, source, count):
        self.spaces, self.right, self.count = source.spaces(), np.array(ACTIONS[source.does][1]), count
        action = self.spaces.action
        self.span = action.high - action.low if source.does == "box" else 1
        self.starts = np.cumsum([0, *getattr(action, "nvec", [0])[:-1]])
        self.masked = source.masked

    def reset(self, seeds):
        self.random, self.clock = np.random.default_rng(seeds), 0
        return self.look()

    def look(self):
        self.cue = self.random.integers(2, size=self.count)
        seen = tree_map(
            lambda part: np.stack([np.full(part.shape, c, part.dtype) for c in self.cue]), self.spaces.parts
        )
        if self.masked:
            self.allowed = seen[MASK] = self.random.random(seen[MASK].shape) < 0.5
            np.put_along_axis(self.allowed, self.starts + self.right[self.cue].reshape(self.count, -1), True, 1)
        return seen

    def send(self, actions):
        assert all(map(self.spaces.action.contains, actions.astype(self.spaces.action.dtype)))
        rows = actions.reshape(self.count, -1)
        assert not self.masked or np.take_along_axis(self.allowed, self.starts + rows, 1).all()
        self.reward = 1 - (abs(rows - self.right[self.cue].reshape(rows.shape)) / self.span).clip(0, 1).mean(1)

    def receive(self):
        self.clock += 1
        ended, seen = np.full(self.count, self.clock % 3 == 0), self.look()
        return Step(seen, self.reward / 3, ended, ended & False, ended & False, seen if ended[0] else None)
