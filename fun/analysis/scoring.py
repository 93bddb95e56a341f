"""What all evaluations share: the envs that they play in, and the summary of their episodes."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import numpy as np

from fun.acting.episodes import Scores, Series, Watch
from fun.acting.player import Player
from fun.acting.shrinking import MOST_PARTS, ShrinkingEnvs
from fun.analysis.config import EvalConfig
from fun.analysis.intervals import Sample
from fun.analysis.trained import Trained
from fun.envs import Envs, EnvSource

Maker = Callable[[int, int], Envs]  # like `EnvSource.make`


@contextmanager
def player_for(
    trained: Trained, config: EvalConfig, threads: int, paired: bool = False, make_first: Maker | None = None
) -> Iterator[Player]:
    """With as few envs as play the episodes in the fewest rounds. `make_first` builds the part with env 0."""
    env, rounds = trained.config.env, -(-config.episodes // config.num_envs)
    count = -(-config.episodes // rounds)
    count += paired and count % 2

    def make(rows: range) -> Envs:
        return (make_first if make_first and not rows.start else env.make)(len(rows), max(1, threads // MOST_PARTS))

    with closing(ShrinkingEnvs(make, count)) as envs:
        yield Player(trained.agent, envs, count, env.clip_rewards)


def series_for(player: Player, env: EnvSource, config: EvalConfig, *watchers: Watch | None) -> Series:
    return Series(player, config.episodes, config.seed, config.greedy, config.step_limit(env), *watchers)


def summarise(scores: Scores, env: EnvSource) -> dict[str, Any]:
    sample, mean = Sample.of(scores, env), float(scores.returns.mean())
    numbers: dict[str, list[float]] = {}
    for info in scores.infos:
        for key, value in info.items():
            if np.isfinite(value):
                numbers.setdefault(key, []).append(value)
    return {
        "episodes": len(scores.returns),
        "distinct_episodes": len(sample.returns),
        "return_mean": mean,
        "return_interval": sample.interval(),
        "human_normalised": env.human_normalised(mean),
        "length_mean": float(scores.lengths.mean()),
        "cut_off": int(scores.cut_off.sum()),
        "info_mean": {key: float(np.mean(values)) for key, values in numbers.items()},
        "info_episodes": {key: len(values) for key, values in numbers.items()},
    }
