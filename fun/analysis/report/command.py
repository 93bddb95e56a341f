"""`fun report`: curves and a table that compare many runs."""

import math
import os
from pathlib import Path
from textwrap import fill
from typing import Any

import numpy as np
from matplotlib import colormaps, rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from fun.analysis.config import ReportConfig
from fun.analysis.documents import Page, png, sheet, writing
from fun.analysis.report.groups import Group, compare
from fun.analysis.report.histories import History, find_runs, read_history
from fun.errors import UserError, near_matches
from fun.system.console import say

POINTS = 100
MOST_ROWS = 60  # of panels, and of groups in one panel: a picture has a largest size


@rc_context({"text.parse_math": False})
def run(config: ReportConfig) -> dict[str, Any]:
    runs, skipped = _read(config)
    known = {key for history in runs for key in history.settings}
    for key in config.group_by or []:
        if key not in known:
            raise UserError(f"No run has a setting {key} to group by.{near_matches(key, known)}")
    protocols = compare(runs, config.group_by)
    if len(protocols) > MOST_ROWS:
        raise UserError(f"The runs have {len(protocols)} protocols, and a report takes {MOST_ROWS}. Name fewer runs.")
    if (most := max(map(len, protocols.values()))) > MOST_ROWS:
        raise UserError(
            f"One protocol has {most} groups, and a report takes {MOST_ROWS}. Join some, as in group_by=agent.name."
        )
    table = [_group_row(title, group) for title, groups in protocols.items() for group in groups]
    each = [
        _run_row(title, group, history)
        for title, groups in protocols.items()
        for group in groups
        for history in group.runs
    ]
    figure = draw(protocols)

    page = Page(f"Report on {len(runs)} run{'s' * (len(runs) > 1)}")
    page.add(
        "p",
        f"A run's score is the mean of its last {config.window} games. A group's is the interquartile mean (IQM) over "
        "its runs, with a 95% bootstrap interval, which is too narrow with fewer than about five runs. Unfinished runs "
        "count only in a group with no finished one, up to the step that all have reached. Otherwise they are dotted.",
    )
    page.picture(figure, "Scores against steps and seconds, and final scores")
    page.add("h2", "Groups")
    page.table([{key: value for key, value in row.items() if key != "settings"} for row in table])
    page.add("h2", "Runs")
    page.table(each)
    if skipped:
        page.section("Left out", " ".join(skipped))

    out = Path(config.out).expanduser()
    files = {"report.html": page.html(), "curves.png": png(figure), "groups.csv": sheet(table), "runs.csv": sheet(each)}
    for name, content in files.items():
        with writing(out / name) as draft:
            draft.write_bytes(content)
    return {"out": str(out), "files": list(files), "runs": len(runs), "groups": len(table), "left_out": len(skipped)}


def _read(config: ReportConfig) -> tuple[list[History], list[str]]:
    """The runs, and why any were left out."""
    if not (folders := find_runs(config.runs)):
        raise UserError(f"There is no training run in {' or '.join(config.runs)}.")
    parent = os.path.commonpath([folder.parent for folder in folders])
    runs, skipped = [], []
    for folder in folders:
        try:
            runs.append(read_history(folder, str(folder.relative_to(parent)), config.window))
        except UserError as error:
            skipped.append(str(error))
    if not runs:
        raise UserError(f"No run can be read. {skipped[0]}")
    for reason in skipped:
        say(f"{reason} The run is left out.")
    return runs, skipped


def _number(value: Any) -> float | None:
    return None if math.isnan(value) else float(value)


def _group_row(protocol: str, group: Group) -> dict[str, Any]:
    iqm, low, high = map(_number, group.final())
    return {
        "protocol": protocol,
        "group": group.label,
        "runs_counted": len(group.counted),
        "unfinished": sum(not history.finished for history in group.runs),
        "steps": int(group.end("steps")),
        "seconds": float(np.median([history.reached["seconds"] for history in group.counted])),
        "iqm": iqm,
        "low": low,
        "high": high,
        "human_normalised": None if iqm is None else group.runs[0].env.human_normalised(iqm),
        "settings": group.settings,
    }


def _run_row(protocol: str, group: Group, history: History) -> dict[str, Any]:
    return {
        "run": history.name,
        "protocol": protocol,
        "group": group.label,
        "seed": str(history.settings.get("seed")),
        "finished": history.finished,
        "steps": int(history.reached["steps"]),
        "seconds": history.reached["seconds"],
        "games": len(history.recent) - 1,
        "score": _number(history.recent[-1]),
    }


def draw(protocols: dict[str, list[Group]]) -> Figure:
    """A row for each protocol. Its third panel, the final scores, is also the legend."""
    labels = list(dict.fromkeys(group.label for groups in protocols.values() for group in groups))
    heights = [min(max(3, 0.8 + 0.24 * len(groups)), 10) for groups in protocols.values()]
    figure = Figure(figsize=(13, sum(heights)), layout="constrained")
    rows = figure.subplots(len(protocols), 3, squeeze=False, height_ratios=heights, width_ratios=[3, 3, 2])
    for (title, groups), (*panels, finals) in zip(protocols.items(), rows, strict=True):
        for place, group in enumerate(groups):
            index = labels.index(group.label)
            colour = colormaps["tab20"](2 * index % 20 + index // 10 % 2)  # the ten strong ones first
            for axis, panel in zip(("steps", "seconds"), panels, strict=True):
                points = np.linspace(0, group.end(axis), POINTS + 1)
                iqm, low, high = group.curve(axis, points)
                panel.plot(points, iqm, color=colour)
                panel.fill_between(points, low, high, color=colour, alpha=0.15, linewidth=0)
                for history in group.runs:
                    if group.counted[0].finished and not history.finished:
                        points = np.linspace(0, history.reached[axis], POINTS + 1)
                        panel.plot(points, history.score_at(axis, points), ":", color=colour, linewidth=1)
                panel.set_xlabel(axis)
            final = group.final()
            finals.plot([final.low, final.high], [place, place], color=colour, linewidth=3, alpha=0.5)
            finals.plot(final.iqm, place, "o", color=colour)
        panels[0].set_title(fill(title, 50), loc="left", weight="bold")
        panels[0].set_ylabel("score")
        panels[0].xaxis.set_major_formatter(EngFormatter(sep=""))
        panels[1].sharey(panels[0])
        finals.set_yticks(range(len(groups)), [fill(f"{g.label} ({len(g.counted)})", 40, max_lines=3) for g in groups])
        finals.set(xlabel="final score (runs in brackets)", ylim=(len(groups) - 0.5, -0.5))
        finals.yaxis.tick_right()
        for panel in (*panels, finals):
            panel.grid(alpha=0.25)
    return figure
