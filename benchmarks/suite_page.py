"""Redraws the tables and curves of docs/suite.md from the stored runs. It trains nothing."""

import json
import math
from statistics import median

import numpy as np
from matplotlib.figure import Figure

from benchmarks.pages import COLOURS, median_and_seeds, table, with_tables
from benchmarks.suite_tasks import PEER, RESULTS, SEEDS, SYSTEMS, TASKS, TICK
from benchmarks.systems import ROOT

PAGE = ROOT / "docs/suite.md"
CURVES = ROOT / "docs/images/suite.png"
TOLERANCE = 0.05  # of the peer's gain over its first episodes, as a final score is noisy


def stored(name: str, system: str) -> list[dict]:
    return [json.loads((RESULTS / name / f"{system}_{seed}.json").read_text()) for seed in SEEDS]


def target(name: str) -> float | None:
    """The peer's median final score, less the tolerance. None where the peer learns nothing."""
    runs = stored(name, PEER)
    first, final = median(run["first"] for run in runs), median(run["scores"][-1] for run in runs)
    return final - TOLERANCE * (final - first) if final > TASKS[name].chance else None


def seconds_to(score: float, run: dict) -> float:
    """Infinite unless the run also ends that high: a score that is lost again is not reached."""
    curve = np.array(run["scores"], float)
    return TICK * int((curve >= score).argmax()) if curve[-1] >= score else math.inf


def scores() -> str:
    def cell(name: str, system: str) -> str:
        finals = [run["scores"][-1] for run in stored(name, system)]
        return median_and_seeds(finals, ".0f" if max(map(abs, finals)) > 10 else ".2f")

    return table(["Env", *SYSTEMS.values()], ([name, *(cell(name, system) for system in SYSTEMS)] for name in TASKS))


def times() -> str:
    def row(name: str) -> list[str]:
        if (score := target(name)) is None:
            return [name, "the peer learns nothing", *[""] * (len(SYSTEMS) + 1)]
        each = {system: [seconds_to(score, run) for run in stored(name, system)] for system in SYSTEMS}
        lead = median(each[PEER]) / median(each["fun"])
        cells = [median_and_seeds(each[system], ".0f") for system in SYSTEMS]
        return [name, f"{score:.3g}".replace("-", "−"), *cells, f"{lead:.1f}×" if lead else "not reached"]

    return table(["Env", "Target", *SYSTEMS.values(), "FuN is sooner by"], map(row, TASKS))


def redrawn(page: str) -> str:
    return with_tables(page, {"scores": scores(), "times": times()})


def draw() -> Figure:
    figure = Figure(figsize=(13, 5.5), layout="constrained")
    for panel, name in zip(figure.subplots(2, len(TASKS) // 2).flat, TASKS, strict=True):
        for system, label in SYSTEMS.items():
            for seed, run in enumerate(stored(name, system)):
                curve = np.array(run["scores"], float)
                panel.plot(
                    TICK * np.arange(len(curve)), curve, color=COLOURS[system], lw=1, label=None if seed else label
                )
        if (score := target(name)) is not None:
            panel.axhline(score, color="0.5", linestyle=":", linewidth=1)
        panel.set(title=name, xlabel="seconds", xlim=0)
    figure.supylabel("mean return of the last 100 episodes", fontsize="medium")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=len(SYSTEMS), frameon=False)
    return figure


def main() -> None:
    PAGE.write_text(redrawn(PAGE.read_text()))
    draw().savefig(CURVES, dpi=100)


if __name__ == "__main__":
    main()
