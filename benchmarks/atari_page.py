"""Redraws the curves and tables of docs/results.md from the stored runs. It trains nothing."""

import csv
import json
import shutil
import tempfile
from pathlib import Path
from statistics import mean

from benchmarks.atari import AGENTS, GAMES, RELIANCE, RESULTS
from benchmarks.pages import table, with_tables
from benchmarks.systems import ROOT
from fun.analysis.report import command as report
from fun.settings.compose import load_config

PAGE = ROOT / "docs/results.md"
CURVES = ROOT / "docs/images/atari.png"
TITLES = {"ms_pacman": "Ms. Pac-Man"}
# The page names the sources.
PUBLISHED = {
    "Zoo A2C, 2M": {"pong": -20.3, "breakout": 3.2, "seaquest": 693, "ms_pacman": 906},
    "Zoo A2C, 5M": {"pong": -7.9, "breakout": 47, "seaquest": 835, "ms_pacman": 1059},
    "A2C, 10M": {"pong": 19.7, "breakout": 303, "seaquest": 1714, "ms_pacman": 1627, "frostbite": 262},
    "PPO, 10M": {"pong": 20.7, "breakout": 275, "seaquest": 1205, "ms_pacman": 2097, "frostbite": 314},
}

Sheet = list[dict[str, str]]


def title(game: str) -> str:
    return TITLES.get(game, game.title())


def shown(value: float | None, digits: int = 1) -> str:
    if value is None:
        return "–"
    return f"{round(value, digits) + 0:,.{0 if abs(value) >= 200 else digits}f}".replace("-", "−")


def scores(groups: Sheet, runs: Sheet) -> str:
    def values(sheet: Sheet, column: str, game: str, agent: str) -> list[float]:
        return [float(row[column]) for row in sheet if (row["protocol"], row["group"]) == (game, agent)]

    def score(game: str, agent: str) -> str:
        if not (each := values(runs, "score", game, agent)):
            return "not run"
        overall = values(groups, "iqm", game, agent)[0]
        return f"**{shown(overall)}**" + f" ({'; '.join(map(shown, each))})" * (len(each) > 1)

    def normalised(agent: str) -> str:
        each = [value for game in GAMES for value in values(groups, "human_normalised", game, agent)]
        return f"**{shown(mean(each), 2)}**" if len(each) == len(GAMES) else "–"

    rows = [
        [title(game), *(score(game, a) for a in AGENTS), *(shown(figures.get(game)) for figures in PUBLISHED.values())]
        for game in GAMES
    ]
    rows.append(["Mean, human-normalised", *map(normalised, AGENTS), *[""] * len(PUBLISHED)])
    return table(["Game", "FuN, 2M", "LSTM, 2M", *PUBLISHED], rows)


def reliance() -> str:
    def row(game: str, path: Path) -> list[str]:
        result = json.loads(path.read_text())
        interval = " to ".join(shown(end, 2) for end in result["goal_reliance_interval"] or [])
        imposed, free = (result["foreign_cosine"][key] for key in ("imposed", "not_imposed"))
        return [
            title(game),
            path.parent.name.removeprefix("fun_"),
            *(shown(result[key]) for key in ("return_own_goals", "return_mean", "return_random_actions")),
            shown(result["goal_reliance"], 2) + f" ({interval})" * bool(interval),
            f"{shown(result['obedience'], 2)} ({shown(imposed, 2)} less {shown(free, 2)})",
        ]

    header = ["Game", "Seed", "Own goals", "Swapped goals", "Random actions", "Goal reliance", "Obedience"]
    return table(header, (row(game, path) for game in GAMES for path in sorted(RESULTS.glob(f"{game}/*/{RELIANCE}"))))


def redrawn(page: str, out: Path) -> str:
    """The page with new tables under its marks. `out` gets the report."""
    report.run(load_config("report", [], {"runs": str(RESULTS), "out": str(out)}))
    groups, runs = (list(csv.DictReader((out / name).read_text().splitlines())) for name in ("groups.csv", "runs.csv"))
    tables = {"scores": scores(groups, runs), "reliance": reliance()}
    return with_tables(page, tables)


def main() -> None:
    with tempfile.TemporaryDirectory() as out:
        PAGE.write_text(redrawn(PAGE.read_text(), Path(out)))
        shutil.copyfile(Path(out, "curves.png"), CURVES)


if __name__ == "__main__":
    main()
