"""The callbacks behind `eval_every` and `clip_every`. They use envs and random numbers of their own."""

import io
from collections.abc import Iterator
from typing import Any

from fun.analysis.config import EvalConfig
from fun.analysis.trained import Trained
from fun.system.console import described, say
from fun.training import Callback, Update

# Atari envs take 0.3 s each to build, and nothing can stop that halfway.
EVALUATION_ENVS = 6
CLIP_STEPS = 200


class Evaluation(Callback):
    def __init__(self, every: int) -> None:
        self.every = every

    def after_update(self, update: Update) -> None:
        if not update.every(self.every):
            return
        from fun.analysis.evaluate import evaluate  # only now, so that the run starts sooner

        update.keep_alive()
        config = update.config
        settings = EvalConfig.model_construct(
            episodes=config.eval_episodes,
            goals="own",
            greedy=False,
            max_steps=config.env.longest_episode,
            num_envs=EVALUATION_ENVS,
            seed=config.seed,
        )
        scores = evaluate(
            Trained(update.agent, config, update.steps), settings, update.threads, lambda _: update.keep_alive()
        )
        logged = ("return_mean", "length_mean", "cut_off", "human_normalised")
        update.log({f"eval/{key}": scores[key] for key in logged if scores[key] is not None})


class Clips(Callback):
    def __init__(self, every: int) -> None:
        self.every, self._has_failed = every, False

    def after_update(self, update: Update) -> None:
        if not update.every(self.every):
            return
        try:
            update.log_image("clip", self._film(update))
        except Exception as error:
            if not self._has_failed:
                say(
                    f"No clip at step {update.steps:,}, as drawing it failed with {described(error)}. Training goes on."
                )
            self._has_failed = True

    def _film(self, update: Update) -> bytes:
        from fun.analysis.video.film import Film, encode

        update.keep_alive()
        env = update.config.env

        def pictures() -> Iterator[Any]:
            for picture in Film(update.agent, env, update.config.seed, greedy=False, max_steps=CLIP_STEPS):
                update.keep_alive()
                yield picture

        encode(pictures(), gif := io.BytesIO(), "gif", env.steps_per_second)
        return gif.getvalue()
