"""Memory tasks in which something seen at the foot of a corridor decides which way to turn at its head."""

from abc import abstractmethod

import numpy as np
from gymnasium.spaces import Discrete

from fun.envs.spaces import Spaces, vector
from fun.envs.tasks.base import Task

FORWARD, LEFT, RIGHT = range(3)
ARM = 3  # cells
PATIENCE = 5  # the time limit, in multiples of the shortest episode


class Corridor(Task):
    """A T that is walked one way. The end of the correct arm pays 1, and the next step begins a new trial.

    The length is drawn for each trial, from `min_length` (by default `length`) to `length`.
    """

    def __init__(self, count: int, length: int = 10, min_length: int | None = None, trials: int = 4) -> None:
        super().__init__(count)
        self.longest, self.shortest, self.trials = length, min_length or length, trials
        self.time_limit = PATIENCE * trials * (length + ARM + 1)
        self.to_go = np.zeros(count, int)  # to the junction
        self.along_arm = np.zeros(count, int)  # negative in the left one
        self.answer = np.zeros(count, int)  # -1 for left, 1 for right
        self.trial = np.zeros(count, int)
        self.paid = np.zeros(count, int)
        self.at_foot = np.zeros(count, bool)

    def begin(self, envs: np.ndarray) -> None:
        self.trial[envs] = self.paid[envs] = 0
        self.answer[envs] = self.random.choice([-1, 1], len(envs))
        self.begin_trial(envs)

    def begin_trial(self, envs: np.ndarray) -> None:
        self.to_go[envs] = self.random.integers(self.shortest, self.longest + 1, len(envs))
        self.along_arm[envs], self.at_foot[envs] = 0, True

    def advance(self, actions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        leaving = np.abs(self.along_arm) == ARM
        turn = (actions == RIGHT).astype(int) - (actions == LEFT)
        self.along_arm += turn * ((self.to_go == 0) & (turn * self.along_arm >= 0) & ~leaving)
        walking = (actions == FORWARD) & (self.to_go > 0)
        self.to_go -= walking
        self.at_foot &= ~walking
        if leaving.any():
            self.begin_trial(np.flatnonzero(leaving))
        self.paid = (self.along_arm == ARM * self.answer).astype(int)
        self.trial += np.abs(self.along_arm) == ARM
        return self.paid, self.trial == self.trials

    def features(self) -> list[np.ndarray]:
        # At the end of an arm, that arm's column shows the last reward: 1 for a hit and -1 for a miss.
        outcomes = [(2 * self.paid - 1) * (self.along_arm == end) for end in (-ARM, ARM)]
        place = [self.to_go / self.longest, self.to_go == 0, self.along_arm / ARM]
        return [*place, *outcomes, self.trial / self.trials, *self.cues()]

    @abstractmethod
    def cues(self) -> list[np.ndarray]: ...


class TMaze(Corridor):
    """One arm pays throughout the episode. Only the last trial's reward tells which."""

    spaces = Spaces(vector(6), Discrete(3))

    @property
    def best_score(self) -> float:
        return self.trials - 0.5  # the first trial is a guess

    def cues(self) -> list[np.ndarray]:
        return []


class NonMatch(Corridor):
    """One of two objects stands at the foot. At the junction both do, and the arm with the other one pays."""

    spaces = Spaces(vector(8), Discrete(3))

    def __init__(self, count: int, length: int = 10, min_length: int | None = None, trials: int = 4) -> None:
        super().__init__(count, length, min_length, trials)
        self.sample = np.zeros(count, int)  # the objects are -1 and 1

    @property
    def best_score(self) -> float:
        return self.trials

    def begin_trial(self, envs: np.ndarray) -> None:
        super().begin_trial(envs)
        self.sample[envs], self.answer[envs] = self.random.choice([-1, 1], (2, len(envs)))

    def cues(self) -> list[np.ndarray]:
        on_the_right = -self.sample * self.answer
        return [self.sample * self.at_foot, on_the_right * (self.to_go == 0)]
