"""`fun report`: curves and tables that compare many runs."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fun.analysis.documents import Page, sheet
from fun.analysis.report import outputs, tables
from fun.analysis.report.aggregates import Aggregate, aggregate
from fun.analysis.report.config import ReportConfig
from fun.analysis.report.figures import overview, paper_figure
from fun.analysis.report.groups import Protocols, compare
from fun.analysis.report.histories import LENGTH, RETURN, read_histories, with_metric
from fun.analysis.report.labels import Labels
from fun.analysis.report.panels import Measure, Panel
from fun.errors import UserError
from fun.runs.episodes import INFO
from fun.system.console import say

MOST = 60  # of panels, and of groups: a picture has a largest size, and its lines only so many styles


def run(config: ReportConfig) -> dict[str, Any]:
    out = Path(config.out).expanduser()
    kind = outputs.figure_kind(out)
    paths = [out, out.with_suffix(".csv")] if kind else [out / name for name in outputs.FOLDER]
    outputs.refuse_foreign(paths)

    found, skipped = read_histories(config.runs, config.window)
    metric, runs = with_metric(found, config.metric)
    kept = {run.folder for run in runs}
    skipped += [f"{run.folder} has no {config.metric}." for run in found if run.folder not in kept]
    protocols, names = compare(runs, config.group_by, metric)
    _refuse_too_many(protocols)

    second = "steps" if config.x == "seconds" else "seconds"
    measure = Measure(metric, [config.x] if kind else [config.x, second])
    aggregates, notes = aggregate(protocols, measure) if config.aggregate else ([], [])
    panels = [Panel(title, measure.name, [measure.line([g]) for g in groups]) for title, groups in protocols.items()]
    panels += [each.panel for each in aggregates]
    labels = Labels(config.labels or [], [*names, *(text for p in panels for text in (p.title, p.quantity))])
    labels.ordered(panel.title for panel in panels)
    legend = [labels.of(name) for name in labels.ordered(names)]
    panels = [_relabelled(panel, labels) for panel in panels]
    own, pooled = panels[: len(protocols)], panels[len(protocols) :]
    aggregates = [Aggregate(panel, each.envs) for panel, each in zip(pooled, aggregates, strict=True)]
    notes = [*(f"{reason} The run is left out." for reason in skipped), *_notes_on_runs(protocols, metric), *notes]

    curves = sheet(tables.curve_rows(panels, config.x))
    if kind:
        contents = [paper_figure(panels, legend, config.x, config.width, kind), curves]
    else:
        groups, each = tables.group_rows(protocols, own, metric), tables.run_rows(protocols, own, metric)
        overall, picture = tables.aggregate_rows(aggregates), overview(panels, legend, measure.axes)
        sections = {"Aggregates": overall, "Groups": groups, "Runs": each}
        page = _page(len(runs), _introduction(measure, config.window), picture, sections, notes)
        contents = [page, picture, sheet(groups), sheet(each), curves, sheet(overall) if overall else b""]
    written = outputs.write(dict(zip(paths, contents, strict=True)))
    for note in notes:
        say(note)
    count = sum(map(len, protocols.values()))
    return {"out": str(out), "files": written, "runs": len(runs), "groups": count, "left_out": len(skipped)}


def _refuse_too_many(protocols: Protocols) -> None:
    if len(protocols) > MOST:
        raise UserError(f"The runs have {len(protocols)} protocols, and a report takes {MOST}. Name fewer runs.")
    if (most := max(map(len, protocols.values()))) > MOST:
        raise UserError(
            f"One protocol has {most} groups, and a report takes {MOST}. Join some, as in group_by=agent.name."
        )


def _relabelled(panel: Panel, labels: Labels) -> Panel:
    lines = [line._replace(label=labels.of(line.label)) for line in panel.lines]
    return Panel(labels.of(panel.title), labels.of(panel.quantity), lines)


def _notes_on_runs(protocols: Protocols, metric: str) -> Iterator[str]:
    groups = [group for each in protocols.values() for group in each]
    seeds = {run.folder for group in groups for run in group.seeds}
    if copies := [run.name for group in groups for run in group.runs if run.folder not in seeds]:
        yield f"A seed counts once, so these copies or reruns of another run are not counted: {'; '.join(copies)}."
    if unscored := [run.name for group in groups for run in group.seeds if math.isnan(run.last(metric))]:
        reason = ", as too few of their episodes have ended" * (metric in (RETURN, LENGTH))
        yield f"These runs have no score{reason}: {'; '.join(unscored)}."
    if waiting := [run.name for group in groups for run in group.waiting]:
        yield f"These unfinished runs are not counted, as their groups have finished ones: {'; '.join(waiting)}."
    if stopped := [run.name for group in groups for run in group.counted if run.stopped_by]:
        yield f"A callback stopped these runs, and each keeps its last score from then on: {'; '.join(stopped)}."


def _introduction(measure: Measure, window: int) -> str:
    per_episode = measure.metric in (RETURN, LENGTH) or measure.metric.startswith(INFO)
    score = f"the mean {measure.name} of its last {window} episodes" if per_episode else f"its latest {measure.name}"
    return (
        f"A run's score is {score}. A group's is the interquartile mean (IQM) over its runs, with a 95% bootstrap "
        "interval, which is too narrow with fewer than about five runs. Unfinished runs count only in a group with no "
        "finished one, up to the step that all have reached. Otherwise they are thin lines."
    )


def _page(
    runs: int, introduction: str, picture: bytes, sections: dict[str, list[tables.Row]], notes: list[str]
) -> bytes:
    page = Page(f"Report on {runs} run{'s' * (runs > 1)}")
    for paragraph in (introduction, *notes):
        page.add("p", paragraph)
    page.image(picture, "Each group's score over time, and at the end")
    for heading, rows in sections.items():
        if rows:
            page.add("h2", heading)
            shown = [key for key in rows[0] if any(row[key] is not None for row in rows)]
            page.table([{key: row[key] for key in shown if key not in ("settings", "metric")} for row in rows])
    return page.html()
