"""The report's rows, for its page and its CSV files."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fun.analysis.report.aggregates import Aggregate
from fun.analysis.report.estimates import Estimate, interquartile_mean
from fun.analysis.report.groups import Group, Protocols
from fun.analysis.report.histories import RETURNS
from fun.analysis.report.panels import Line, Panel, end
from fun.runs.episodes import INFO

Row = dict[str, Any]


def _number(value: Any) -> float | None:
    return float(value) if math.isfinite(value) else None


def _cells(estimate: Sequence[Any], name: str = "value") -> Row:
    return dict(zip((name, *Estimate._fields[1:]), map(_number, estimate), strict=True))


def _info_keys(protocols: Protocols) -> list[str]:
    runs = [run for groups in protocols.values() for group in groups for run in group.runs]
    return sorted({name for run in runs for name in run.series if name.startswith(INFO)})


def group_rows(protocols: Protocols, panels: Sequence[Panel], metric: str) -> list[Row]:
    """`panels` has one for each protocol."""
    keys = _info_keys(protocols)

    def row(panel: Panel, group: Group, line: Line) -> Row:
        steps = np.array([end([group], "steps")])
        scale = group.runs[0].env.human_scale if metric in RETURNS else None
        info = {key: np.concatenate([run.at(key, "steps", steps) for run in group.counted]) for key in keys}
        return {
            "protocol": panel.title,
            "group": line.label,
            "runs_counted": line.runs,
            "unfinished": sum(not run.finished for run in group.seeds),
            "steps": int(steps[0]),
            "seconds": float(np.median([run.reached("seconds") for run in group.counted])),
            **_cells(line.final, "iqm"),
            "human_normalised": scale and _number(scale[0] * line.final.value + scale[1]),
            "settings": group.settings,
            "metric": metric,
            **{key: _known_iqm(values) for key, values in info.items()},
        }

    return [
        row(panel, group, line)
        for groups, panel in zip(protocols.values(), panels, strict=True)
        for group, line in zip(groups, panel.lines, strict=True)
    ]


def _known_iqm(values: np.ndarray) -> float | None:
    known = values[~np.isnan(values)]
    return _number(interquartile_mean(known)) if len(known) else None


def run_rows(protocols: Protocols, panels: Sequence[Panel], metric: str) -> list[Row]:
    keys = _info_keys(protocols)
    return [
        {
            "run": run.name,
            "protocol": panel.title,
            "group": line.label,
            "seed": str(run.settings["seed"]),
            "finished": run.finished,
            "steps": int(run.reached("steps")),
            "seconds": run.reached("seconds"),
            "episodes": run.episodes,
            "score": _number(run.last(metric)),
            "counted": any(run is other for other in group.counted),
            "stopped_by": run.stopped_by,
            "metric": metric,
            **{key: _number(run.last(key)) for key in keys},
        }
        for groups, panel in zip(protocols.values(), panels, strict=True)
        for group, line in zip(groups, panel.lines, strict=True)
        for run in group.runs
    ]


def aggregate_rows(aggregates: Sequence[Aggregate]) -> list[Row]:
    return [
        {
            "aggregate": panel.title,
            "group": line.label,
            "runs_counted": line.runs,
            **_cells(line.final),
            "envs": "; ".join(envs),
        }
        for panel, envs in aggregates
        for line in panel.lines
    ]


def curve_rows(panels: Sequence[Panel], axis: str) -> list[Row]:
    return [
        {
            "panel": panel.title,
            "group": line.label,
            "quantity": panel.quantity,
            axis: float(point),
            **_cells(estimate),
            "runs_counted": line.runs,
        }
        for panel in panels
        for line in panel.lines
        for point, *estimate in zip(line.curves[axis].points, *line.curves[axis].estimate, strict=True)
    ]
