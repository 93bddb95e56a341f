"""Intervals over episodes. An episode that was played twice weighs twice in the mean, but is one piece of evidence."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from fun.acting.episodes import Scores
from fun.envs import EnvSource


class Sample(NamedTuple):
    """The returns of the distinct episodes, and how often each was played."""

    returns: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, scores: Scores, env: EnvSource) -> Sample:
        """In most envs, two episodes that agree are two draws that came out alike, and both count."""
        if not env.has_few_starts:
            return cls(scores.returns, np.ones(len(scores.returns), int))
        _, firsts, counts = np.unique(scores.traces, return_index=True, return_counts=True)
        in_order = firsts.argsort()  # the hashes, and so their order, differ between processes
        return cls(scores.returns[firsts[in_order]], counts[in_order])

    @property
    def mean(self) -> float:
        return float(np.average(self.returns, weights=self.counts))

    def interval(self) -> list[float] | None:
        """Student's 95% interval of the mean, with the cluster-robust error: the usual one if nothing is repeated."""
        if (size := len(self.returns)) < 2:
            return None
        shares = (self.returns - self.mean) * self.counts / self.counts.sum()
        margin = float(stdtrit(size - 1, 0.975) * np.linalg.norm(shares) * (size / (size - 1)) ** 0.5)
        return [self.mean - margin, self.mean + margin]

    def resampled_mean(self, draws: np.random.Generator) -> float:
        chosen = draws.integers(len(self.returns), size=len(self.returns))
        return float(self.returns[chosen] @ self.counts[chosen] / self.counts[chosen].sum())
