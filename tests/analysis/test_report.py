import csv
import json

import numpy as np
import pytest
import yaml
from scipy import stats

from fun.analysis.report.groups import estimate, interquartile_mean
from fun.analysis.report.histories import read_history
from fun.errors import UserError
from tests.analysis.helpers import Parsed, command
from tests.support import config_of, summary

BASE = config_of("env=compass", "steps=40").model_dump()


def fake_run(folder, scores, **changes):
    """A game ends every 10 steps, so four scores finish the run."""
    config = BASE | {key: BASE[key] | value if isinstance(value, dict) else value for key, value in changes.items()}
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config | {"run_dir": str(folder)}))
    rows = [f"{10 * game},{game / 2},{score},10\n" for game, score in enumerate(scores, 1)]
    (folder / "episodes.csv").write_text("".join(["step,seconds,return,length\n", *rows]))
    if len(scores) == 4:
        (folder / "summary.json").write_text(json.dumps({"steps": 40, "seconds": 2}))


def report(folder, **settings):
    command("report", runs=folder, out=folder / "out", **settings)
    return [
        list(csv.DictReader((folder / "out" / name).read_text().splitlines())) for name in ("groups.csv", "runs.csv")
    ]


@pytest.mark.parametrize("count", [1, 3, 4, 7, 12])
def test_the_interquartile_mean(count):
    scores = np.random.default_rng(count).normal(size=count)
    assert interquartile_mean(scores) == pytest.approx(stats.trim_mean(scores, 0.25))


def test_the_interval_is_the_bootstraps():
    scores = np.random.default_rng(0).normal(size=30)
    theirs = stats.bootstrap([scores], lambda x, axis: stats.trim_mean(x, 0.25, axis), method="percentile", rng=1)
    assert np.ravel(estimate(scores[None])[1:]) == pytest.approx(theirs.confidence_interval, abs=0.04)


def test_a_runs_score_is_that_of_its_summary(compass_run):
    assert read_history(compass_run, "", 100).recent[-1] == pytest.approx(summary(compass_run)["return_mean"])


def test_groups_follow_the_settings_and_protocols_stay_apart(tmp_path):
    for seed, score in enumerate([0, 2, 4, 100]):
        fake_run(tmp_path / f"a/{seed}", [9, 9, score - 1, score + 1], seed=seed, threads=seed + 1)
    fake_run(tmp_path / "b", [7] * 4, lr=0.5)
    fake_run(tmp_path / "c", [8] * 4, preset="paper", lr=0.1)
    fake_run(tmp_path / "d", [5] * 4, env={"radius": 3})
    groups, _ = report(tmp_path, window=2)
    assert {(row["protocol"], row["group"], row["runs_counted"], float(row["iqm"])) for row in groups} == {
        ("compass, radius=10", f"fun, lr={BASE['lr']}", "4", 3),
        ("compass, radius=10", "fun, lr=0.5", "1", 7),
        ("compass, radius=10", "fun, paper", "1", 8),
        ("compass, radius=3", "fun", "1", 5),
    }
    assert [row["low"] == "" for row in groups] == [row["runs_counted"] == "1" for row in groups]
    assert [row["runs_counted"] for row in report(tmp_path, group_by="agent.name")[0]] == ["6", "1"]


def test_unfinished_and_damaged_runs(tmp_path, capsys):
    fake_run(tmp_path / "done", [1, 2, 3, 4])
    fake_run(tmp_path / "behind", [-50], seed=1)
    fake_run(tmp_path / "far", [1, 2, 90], lr=0.5)
    fake_run(tmp_path / "near", [3, 4], lr=0.5, seed=1)
    fake_run(tmp_path / "new", [], lr=0.5, seed=2)
    fake_run(tmp_path / "damaged", ["x", 1])
    with (tmp_path / "near/episodes.csv").open("a") as file:
        file.write("30,1.5,7")
    groups, runs = report(tmp_path, window=1)
    assert [(row["unfinished"], row["steps"], row["iqm"]) for row in groups] == [("1", "40", "4.0"), ("3", "20", "3.0")]
    assert len(runs) == 5 and "damaged/episodes.csv is missing or damaged" in capsys.readouterr().err


def test_names_stay_text(tmp_path):
    names = ["=1+1", "<script>alert(1)<", '@x,"y']
    for name in names:
        fake_run(tmp_path / name, [-1] * 4, preset="<b>$\\frac$")
    _, runs = report(tmp_path)
    assert {row["run"] for row in runs} == {"'=1+1", names[1], "'@x,\"y"} and runs[0]["score"] == "-1.0"
    page = Parsed(tmp_path / "out/report.html")
    assert set(names) <= set(page.texts) and not {"script", "b"} & set(page.tags)
    assert [source[:15] for source in page.sources] == ["data:image/png;"]


def test_mistakes(tmp_path):
    with pytest.raises(UserError, match="There is no folder"):
        report(tmp_path / "absent")
    with pytest.raises(UserError, match="no training run"):
        report(tmp_path)
    fake_run(tmp_path / "a", [1])
    with pytest.raises(UserError, match=r"Did you mean agent\.alpha"):
        report(tmp_path, group_by="agent.alfa")
    (tmp_path / "a/config.yaml").write_text("{")
    with pytest.raises(UserError, match=r"config\.yaml is missing or damaged"):
        report(tmp_path)
