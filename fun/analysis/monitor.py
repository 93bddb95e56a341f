"""Training, with its periodic evaluations and clips. They use envs and random numbers of their own."""

import io
from collections.abc import Callable, Iterator
from typing import Any

from fun.agents.base import Agent
from fun.analysis.config import EvalConfig
from fun.analysis.trained import Trained
from fun.training.journal import Journal

# Atari games take 0.3 s each to build, and nothing can stop that halfway.
EVALUATION_ENVS = 6
CLIP_STEPS = 200


def monitor(agent: Agent, journal: Journal, due: list[str], pulse: Callable[[], None]) -> None:
    config, steps, env = journal.config, journal.tally.steps, journal.config.env
    # Imported late, so that a run without them starts sooner.
    if "eval_every" in due:
        from fun.analysis.evaluate import evaluate

        settings = EvalConfig.model_construct(
            episodes=config.eval_episodes,
            goals="own",
            greedy=False,
            max_steps=env.longest_episode,
            num_envs=EVALUATION_ENVS,
            seed=config.seed,
        )
        scores = evaluate(Trained(agent, config, steps), settings, journal.setup["threads"], lambda _: pulse())
        logged = ("return_mean", "length_mean", "cut_off", "human_normalised")
        journal.record.scalars({f"eval/{key}": scores[key] for key in logged if scores[key] is not None}, steps)
    if "clip_every" in due:
        from fun.analysis.video.film import Film, encode

        def pictures() -> Iterator[Any]:
            for picture in Film(agent, env, config.seed, greedy=False, max_steps=CLIP_STEPS):
                pulse()
                yield picture

        encode(pictures(), gif := io.BytesIO(), "gif", env.steps_per_second)
        journal.record.image("clip", gif.getvalue(), steps)
