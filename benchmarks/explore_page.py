"""Redraws the table and curves of docs/exploration.md from the stored runs. It trains nothing."""

import json

import numpy as np
from matplotlib.figure import Figure

from benchmarks.explore_tasks import AGENTS, SPANS, TASKS, runs_of
from benchmarks.pages import COLOURS, median_and_seeds, table, with_tables
from benchmarks.systems import ROOT

PAGE = ROOT / "docs/exploration.md"
CURVES = ROOT / "docs/images/exploration.png"


def stored(name: str, agent: str) -> list[dict]:
    return [json.loads(path.read_text()) for path in runs_of(name, agent).values() if path.exists()]


def scores() -> str:
    def row(name: str) -> list[str]:
        finals = [[run["final"] for run in stored(name, agent)] for agent in AGENTS]
        digits = ",.0f" if any(final > 10 for each in finals for final in each) else ".2f"
        reliance = median_and_seeds([run["goal_reliance"] for run in stored(name, "fun")], ".2f")
        return [name, f"{TASKS[name].steps / 1e6:g}M", *(median_and_seeds(each, digits) for each in finals), reliance]

    return table(["Task", "Steps", *AGENTS.values(), "FuN's goal reliance"], map(row, TASKS))


def redrawn(page: str) -> str:
    return with_tables(page, {"scores": scores()})


def draw() -> Figure:
    figure = Figure(figsize=(13, 3.2), layout="constrained")
    for panel, (name, task) in zip(figure.subplots(1, len(TASKS)), TASKS.items(), strict=True):
        middles = (np.arange(SPANS) + 0.5) * task.steps / SPANS / 1e6
        for agent, label in AGENTS.items():
            for index, run in enumerate(stored(name, agent)):
                curve = np.array(run["curve"], float)
                panel.plot(middles, curve, color=COLOURS[agent], lw=1.2, label=None if index else label)
        panel.set(title=name, xlabel="million steps", xlim=0, ylim=0)
    figure.supylabel("mean return in training", fontsize="medium")
    figure.legend(*panel.get_legend_handles_labels(), loc="outside upper center", ncols=len(AGENTS), frameon=False)
    return figure


def main() -> None:
    PAGE.write_text(redrawn(PAGE.read_text()))
    draw().savefig(CURVES, dpi=100)


if __name__ == "__main__":
    main()
