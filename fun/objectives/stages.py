"""How far an episode has got, told by the number of rewards that it has earned."""

import numpy as np

# The counts at which a stage begins. Each of the first rewards opens one, and later stages are half as long again.
THRESHOLDS = np.array([1, 2, 3, 4, 6, 9, 13, 19, 28, 42, 63, 94, 141, 211, 316])
STAGES = len(THRESHOLDS) + 1


def stage_of(rewards: np.ndarray) -> np.ndarray:
    return THRESHOLDS.searchsorted(rewards, "right")


def count_rewards(first: np.ndarray, paid: np.ndarray, ended: np.ndarray) -> np.ndarray:
    """The positive rewards that each episode has had before each of T + 1 observations, going on from `first`."""
    counts = [first]
    for one_more, over in zip(paid, ended, strict=True):
        counts.append((counts[-1] + one_more) * ~over)
    return np.stack(counts)
