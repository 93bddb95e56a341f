"""The paper's action-repeat transfer: runs that learned at a repeat of 4 go on at 1, beside runs from scratch."""

import argparse
from pathlib import Path

import fun
from fun.analysis.documents import shown
from fun.runs import checkpoints
from fun.settings.incidental import ADJUSTABLE


def scored(run: Path, checkpoint: str, episodes: int) -> str:
    result = fun.evaluate(run, checkpoint=checkpoint, episodes=episodes, max_steps=108_000)
    return f"{result['return_mean']:.1f} ({shown(result['return_interval'])})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path, help="one trained run for each agent")
    parser.add_argument("--out", type=Path, default=Path("runs/transfer"))
    parser.add_argument("--steps", type=lambda typed: int(float(typed)), default=300_000)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--episodes", type=int, default=4)
    options = parser.parse_args()

    print("| Agent | Seed | Transferred, at step 0 | Transferred, at the end | From scratch, at the end |")
    print("| --- | --- | --- | --- | --- |")
    for source in options.sources:
        for seed in options.seeds:
            moved, scratch = (options.out / f"{source.name}_{arm}_{seed}" for arm in ("transferred", "scratch"))
            shared = {"steps": options.steps, "keep_checkpoints": 10_000}
            agent = fun.train(init_from=source, env={"frame_skip": 1}, seed=seed, run_dir=moved, **shared)["agent"]
            # The same rescaled settings, so that only the first weights differ.
            settings = checkpoints.load_named(moved, "0")["config"]
            settings = {key: value for key, value in settings.items() if key not in ADJUSTABLE}
            fun.train(**settings | shared | {"init_from": None, "preset": None, "run_dir": scratch})
            scores = [scored(*which, options.episodes) for which in ((moved, "0"), (moved, "last"), (scratch, "last"))]
            print(f"| {agent} | {seed} | {' | '.join(scores)} |", flush=True)


if __name__ == "__main__":
    main()
