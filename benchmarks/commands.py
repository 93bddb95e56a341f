"""The time and the peak memory of each command, from its start to its end, as medians."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import yaml

from fun.settings.compose import load_config

REPORT_RUNS, REPORT_EPISODES = 100, 100_000


def measure(arguments: list[str]) -> tuple[float, float, float | None]:
    """Seconds, peak GB, and the steps per second of the command's own loop if it has one."""
    started = time.monotonic()
    with subprocess.Popen([sys.executable, "-m", "fun", *arguments], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    seconds = time.monotonic() - started
    if status:
        sys.exit(f"Failed: fun {' '.join(arguments)}")
    summary = json.loads(output) if output.startswith("{") else {}
    # Evaluation's seconds include building its envs.
    played = summary["episodes"] * summary["length_mean"] / summary["seconds"] if arguments[0] == "eval" else None
    return seconds, usage.ru_maxrss / 1e6, summary.get("steps_per_second", played)


def make_up_runs(parent: Path) -> None:
    """Folders with random scores, in ten groups."""
    steps, random = 20 * np.arange(1, REPORT_EPISODES + 1), np.random.default_rng(0)
    config = load_config("train", ["env=compass", f"steps={steps[-1]}"]).model_dump()
    for index in range(REPORT_RUNS):
        (folder := parent / str(index)).mkdir(parents=True)
        (folder / "config.yaml").write_text(yaml.safe_dump(config | {"seed": index, "rollout": 1 + index % 10}))
        summary = {"finished": True, "steps": config["steps"], "seconds": steps[-1] / 1e4}
        (folder / "summary.json").write_text(json.dumps(summary))
        rows = "".join(
            f"{s},{s / 1e4:.3f},{r:.10g},20\n" for s, r in zip(steps, random.random(len(steps)), strict=True)
        )
        (folder / "episodes.csv").write_text(f"step,seconds,return,length\n{rows}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", help="a Pong run of FuN; by default the one that is trained here")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        make_up_runs(Path(folder, "many"))
        run = f"run={options.run or f'{folder}/train0'}"
        commands = {
            "fun --help": [],
            "fun train steps=4e4": [f"run_dir={folder}/train#"],
            "fun eval": [run],
            "fun video": [run, f"out={folder}/video.mp4"],
            "fun inspect": [run, f"out={folder}/inspect.html"],
            "fun export": [run, f"out={folder}/policy.pt2"],
            "fun export out=policy.onnx": [run, f"out={folder}/policy.onnx"],
            "fun report": [f"runs={folder}/many", f"out={folder}/report"],
        }
        print("| Command | Seconds | Peak GB | Steps per second |\n| --- | --- | --- | --- |")
        for command, places in commands.items():
            arguments = [*command.split()[1:], *places]
            each = [measure([word.replace("#", str(index)) for word in arguments]) for index in range(options.repeats)]
            seconds, memory, speeds = zip(*each, strict=True)
            speed = f"{median(speeds):,.0f}" if speeds[0] else ""
            # A child's peak starts at this process's size, which is more than --help needs.
            peak = f"{max(memory):.2f}" if places else ""
            print(f"| `{command}` | {median(seconds):.2f} | {peak} | {speed} |", flush=True)


if __name__ == "__main__":
    main()
