"""Estimates over seeds, with their intervals. Scores are [points, runs], in one array for each env."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

BOOTSTRAP_SAMPLES = 2000
NUMBERS_AT_ONCE = 100_000  # which stay in the cache
# Aitchison et al.'s weights, from tools/plot_util.py in github.com/maitchison/PPO.
ATARI_5 = {"battle_zone": 0.3820, "double_dunk": 0.0679, "name_this_game": 0.3108, "phoenix": 0.1241, "qbert": 0.0805}

Statistic = Callable[..., np.ndarray]


class Estimate(NamedTuple):
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def interquartile_mean(*envs: np.ndarray, axis: int = -1) -> np.ndarray:
    """Over the runs of all envs. Each env weighs the same, however many runs it has."""
    counts = [scores.shape[axis] for scores in envs]
    if len(set(counts)) > 1:
        quantiles = min(math.lcm(*counts), 4 * max(counts))  # at the least common multiple, this repeats each run
        middles = (np.arange(quantiles) + 0.5) / quantiles
        envs = tuple(np.sort(scores, axis).take((middles * scores.shape[axis]).astype(int), axis) for scores in envs)
    return stats.trim_mean(np.concatenate(envs, axis), 0.25, axis)


def atari_5(*games: np.ndarray, axis: int = -1) -> np.ndarray:
    """Predicts the median over 57 games, in percent of a human, from the human-normalised scores of five."""
    percents = [100 * interquartile_mean(scores, axis=axis).clip(0) for scores in games]
    return 10 ** (np.log10(1 + np.stack(percents, -1)) @ list(ATARI_5.values())) - 1


def estimate(envs: Sequence[np.ndarray], statistic: Statistic = interquartile_mean) -> Estimate:
    """With a 95% percentile bootstrap that draws the runs of each env separately. NaN while a run has no score."""
    parts = np.full((3, len(envs[0])), np.nan)
    known = np.isfinite(np.hstack(envs)).all(1)
    if known.any():
        envs = [scores[known] for scores in envs]
        parts[0, known] = statistic(*envs)
        if min(scores.shape[1] for scores in envs) > 1:  # one run says nothing about the spread between runs
            parts[1:, known] = stats.bootstrap(
                envs,
                statistic,
                n_resamples=BOOTSTRAP_SAMPLES,
                batch=max(1, NUMBERS_AT_ONCE // sum(scores.size for scores in envs)),
                axis=-1,
                method="percentile",
                random_state=0,
            ).confidence_interval
    return Estimate(*parts)
