"""Panels that sum up several envs. Only scores in one unit are pooled."""

from collections.abc import Sequence
from typing import NamedTuple

from fun.analysis.report.estimates import ATARI_5, atari_5
from fun.analysis.report.groups import Protocols, differing, essential, split
from fun.analysis.report.histories import RETURNS
from fun.analysis.report.panels import Measure, Panel


class Aggregate(NamedTuple):
    panel: Panel
    envs: list[str]


def aggregate(protocols: Protocols, measure: Measure) -> tuple[list[Aggregate], list[str]]:
    """The aggregates, and sentences that say what is in them, or why there is none."""
    if len(protocols) < 2:
        return [], []
    envs = {title: groups[0].runs[0].env for title, groups in protocols.items()}
    if measure.metric not in RETURNS:
        runs = [run for groups in protocols.values() for group in groups for run in group.runs]
        if all(run.series[measure.metric].is_rate for run in runs):
            return _pool(protocols, list(protocols), "", measure)
        return [], []

    aggregates, notes = [], []
    scaled = [title for title, env in envs.items() if env.human_scale]
    if scaled and (unscaled := [title for title in envs if title not in scaled]):
        notes.append(f"No aggregate has {'; '.join(unscaled)}: no human score puts the returns there on one scale.")
    families = [titles for titles in split(scaled, lambda title: envs[title].rules) if len(titles) > 1]
    if len({envs[title].label for title in scaled}) > 1 and not families:
        notes.append("There is no aggregate, since no two games were run under one protocol.")
    for titles in families:
        marks = envs[titles[0]].marks(differing([envs[title].rules for title in scaled]))
        found, said = _pool(
            protocols, titles, "".join(f", {m}" for m in marks), measure._replace(human_normalised=True)
        )
        aggregates += found
        notes += said
    return aggregates, notes


def _pool(protocols: Protocols, titles: list[str], marks: str, measure: Measure) -> tuple[list[Aggregate], list[str]]:
    """Over those of `titles` that every group among them has."""
    by_label = {title: {group.label: group for group in protocols[title]} for title in titles}
    labels = list(dict.fromkeys(label for groups in by_label.values() for label in groups))
    shared = [title for title in titles if len(by_label[title]) == len(labels)]
    lacks = "; ".join(
        f"{title} has no run of {' or '.join(label for label in labels if label not in by_label[title])}"
        for title in titles
        if title not in shared
    )
    if len(shared) < 2:
        return [], [f"There is no aggregate{marks}, since the groups do not all share two envs: {lacks}."]

    def over(envs: Sequence[str], title: str, quantity: str, measure: Measure) -> Aggregate:
        lines = [measure.line([by_label[env][label] for env in envs]) for label in labels]
        return Aggregate(Panel(title + marks, quantity, lines), list(envs))

    title = f"IQM over {len(shared)} {'games' if measure.human_normalised else 'envs'}"
    found = [over(shared, title, "human-normalised" if measure.human_normalised else measure.name, measure)]
    games = {protocols[title][0].runs[0].env.label: title for title in shared}
    if measure.human_normalised and set(ATARI_5) <= set(games):
        five = [games[game] for game in ATARI_5]
        found.append(over(five, "Atari-5", "% of human", measure._replace(statistic=atari_5)))
    notes = [f"The {title}{marks} is of these: {'; '.join(shared)}." + f" Left out: {lacks}." * bool(lacks)]
    for label in labels:
        runs = [by_label[env][label].counted[0] for env in shared]
        if keys := [key for key in differing(list(map(essential, runs))) if key.split(".")[0] not in ("env", "seed")]:
            notes.append(f"In it, the runs of {label} differ from env to env in {', '.join(keys)}.")
    return found, notes
