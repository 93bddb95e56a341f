"""Where a step's time goes, on one core with one group's envs. Takes fun's overrides."""

import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from typing import Any

from fun.settings.compose import load_config
from fun.system.ranks import Ranks
from fun.training.trainer import Trainer

WARM_UP_UPDATES, STEPS = 3, 10_000


def main() -> None:
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
    env = load_config("train", sys.argv[1:]).env
    config = load_config("train", [*sys.argv[1:], f"env.num_envs={env.num_envs // env.groups}", "env.groups=1"])
    trainer, spent = Trainer(config, Ranks(), cores=1), Counter[str]()
    trainer.load(trainer.first_checkpoint())
    learner = trainer.learner

    def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            ours, everyones = time.thread_time(), time.process_time()
            result = function(*arguments)
            spent[name] += (own := time.thread_time() - ours)
            spent["emulator"] += time.process_time() - everyones - own  # its threads are the only others
            return result

        return call

    learner._first_pass = timed("gradient", learner._first_pass)
    learner._next_pass = timed("gradient", learner._next_pass)
    learner._apply_gradient = timed("optimizer", learner._apply_gradient)
    collect, updates = timed("acting", trainer.collector.collect), -(-STEPS // config.batch_steps)
    for update in range(-WARM_UP_UPDATES, updates):
        if update == 0:
            spent.clear()
        learner.update(*collect(update + WARM_UP_UPDATES)[:2], 0)
    print("| Part | CPU µs per step | Share |\n| --- | --- | --- |")
    for name, seconds in spent.most_common():
        print(f"| {name} | {seconds * 1e6 / updates / config.batch_steps:.0f} | {seconds / spent.total():.0%} |")


if __name__ == "__main__":
    main()
