"""The numbers that a figure shows: a panel for each protocol or aggregate, with a line for each group."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fun.analysis.report.estimates import Estimate, Statistic, estimate, interquartile_mean
from fun.analysis.report.groups import Group
from fun.runs.episodes import INFO

POINTS = 100


class Curve(NamedTuple):
    points: np.ndarray
    estimate: Estimate


class Line(NamedTuple):
    label: str
    runs: int
    curves: dict[str, Curve]  # by x axis
    final: Estimate
    unfinished: list[dict[str, tuple[np.ndarray, np.ndarray]]]  # the curves of single runs that do not count yet


class Panel(NamedTuple):
    title: str
    quantity: str
    lines: list[Line]


class Measure(NamedTuple):
    """What a line makes of its runs."""

    metric: str
    axes: Sequence[str]
    statistic: Statistic = interquartile_mean
    human_normalised: bool = False

    @property
    def name(self) -> str:
        return self.metric.removeprefix(INFO)

    def line(self, groups: Sequence[Group]) -> Line:
        """Of one group, or of the groups that have one label in several envs."""
        curves = {}
        for axis in self.axes:
            points = self._points(groups, axis)
            curves[axis] = Curve(points, self._at(groups, axis, points))
        waiting = groups[0].waiting if len(groups) == 1 else []
        unfinished = [
            {
                axis: (points := np.linspace(0, run.reached(axis), POINTS + 1), run.at(self.metric, axis, points))
                for axis in self.axes
            }
            for run in waiting
        ]
        return Line(groups[0].label, sum(len(g.counted) for g in groups), curves, self.final(groups), unfinished)

    def final(self, groups: Sequence[Group]) -> Estimate:
        return Estimate(*(part[0] for part in self._at(groups, "steps", np.array([end(groups, "steps")]))))

    def _points(self, groups: Sequence[Group], axis: str) -> np.ndarray:
        last = end(groups, axis)
        runs = [run for group in groups for run in group.counted]
        if axis != "seconds" and all(len(run.series[self.metric].steps) <= POINTS for run in runs):
            # Few values, such as periodic evaluations, are joined where they were taken: a grid would draw stairs.
            taken = [run.series[self.metric].steps * run.per_step(axis) for run in runs]
            if len(points := np.unique(np.concatenate([*taken, [last]]).clip(max=last))) <= POINTS:
                return points
        return np.linspace(0, last, POINTS + 1)

    def _at(self, groups: Sequence[Group], axis: str, points: np.ndarray) -> Estimate:
        envs = []
        for group in groups:
            scores = np.column_stack([run.at(self.metric, axis, points) for run in group.counted])
            slope, offset = (self.human_normalised and group.runs[0].env.human_scale) or (1, 0)
            envs.append(slope * scores + offset)
        return estimate(envs, self.statistic)


def end(groups: Sequence[Group], axis: str) -> float:
    """Runs that are still going are compared where all of them have been. A finished one keeps its last score."""
    runs = [run for group in groups for run in group.counted]
    going = [run.reached(axis) for run in runs if not run.finished]
    return min(going) if going else max(run.reached(axis) for run in runs)
