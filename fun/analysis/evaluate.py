"""`fun eval`: true scores over whole episodes."""

import time
from typing import Any

from joblib import cpu_count

from fun.acting.episodes import Watch, play
from fun.analysis.config import EvalConfig
from fun.analysis.goals.reliance import evaluate_steered
from fun.analysis.scoring import player_for, series_for, summarise
from fun.analysis.trained import Trained, open_to_play


def run(config: EvalConfig) -> dict[str, Any]:
    trained, label = open_to_play(config)
    return {"run": config.run, **label, **evaluate(trained, config, cpu_count())}


def evaluate(trained: Trained, config: EvalConfig, threads: int = 1, watch: Watch | None = None) -> dict[str, Any]:
    env, started = trained.config.env, time.monotonic()
    if config.goals == "own":
        with player_for(trained, config, threads) as player:
            summary = summarise(play(series_for(player, env, config, watch))[0], env)
    else:
        summary = evaluate_steered(trained, config, threads, watch)
    played = {"goals": config.goals, "greedy": config.greedy, "max_steps": config.step_limit(env)}
    return {**played, **summary, "seconds": round(time.monotonic() - started, 3)}
