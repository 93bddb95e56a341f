"""`fun eval`: true scores over whole games, under the agent's own goals or others."""

import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np
from joblib import cpu_count
from scipy.special import stdtrit

from fun.acting.episodes import Moment, play_episodes
from fun.acting.player import Player
from fun.analysis.config import EvalConfig
from fun.analysis.goals.interventions import ForeignCosine, acting_at_random, goal_reliance, steering
from fun.analysis.trained import Trained, load_trained
from fun.nets.chunked import use_threads


def mean_interval(values: np.ndarray) -> list[float] | None:
    """Student's 95% interval of the mean."""
    if len(values) < 2:
        return None
    margin = stdtrit(len(values) - 1, 0.975) * values.std(ddof=1) / len(values) ** 0.5
    return [float(values.mean() - margin), float(values.mean() + margin)]


def run(config: EvalConfig) -> dict[str, Any]:
    use_threads(1)
    trained = load_trained(config.run, config.checkpoint, config.device, config.precision)
    return {"run": config.run, "checkpoint_steps": trained.steps, **evaluate(trained, config, cpu_count())}


def evaluate(
    trained: Trained, config: EvalConfig, threads: int = 1, watch: Callable[[Moment], None] | None = None
) -> dict[str, Any]:
    agent, env = trained.agent, trained.config.env
    feudal = trained.feudal(f"goals={config.goals}") if config.goals != "own" else None
    rounds = -(-config.episodes // config.num_envs)
    count = max(-(-config.episodes // rounds), 2 if config.goals == "swapped" else 1)
    with closing(env.make(count, threads)) as envs:
        player = Player(agent, envs, count, env.clip_rewards)
        play = partial(play_episodes, player, config.episodes, config.seed, max_steps=config.max_steps)
        if feudal:
            player.forward = partial(feudal, steer=steering(config.goals, config.seed, agent.device))
        imposed = ForeignCosine(feudal) if feudal and config.goals == "swapped" else None
        started = time.monotonic()
        scores = play(greedy=config.greedy, watch=imposed or watch)
        summary: dict[str, Any] = {
            "goals": config.goals,
            "episodes": config.episodes,
            "return_mean": float(scores.returns.mean()),
            "return_interval": mean_interval(scores.returns),
            "human_normalised": env.human_normalised(float(scores.returns.mean())),
            "length_mean": float(scores.lengths.mean()),
            "cut_off": int(scores.cut_off.sum()),
            "seconds": round(time.monotonic() - started, 3),
        }
        if feudal and imposed:
            player.forward, not_imposed = agent, ForeignCosine(feudal)
            own = play(greedy=config.greedy, watch=not_imposed).returns
            player.forward = acting_at_random(agent)
            random = play(greedy=False).returns
            reliance, interval = goal_reliance(own, scores.returns, random)
            summary |= {
                "return_own_goals": float(own.mean()),
                "return_random_actions": float(random.mean()),
                "goal_reliance": reliance,
                "goal_reliance_interval": interval,
                "obedience": imposed.mean - not_imposed.mean,
                "foreign_cosine": {"imposed": imposed.mean, "not_imposed": not_imposed.mean},
            }
    return summary
