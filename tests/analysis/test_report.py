import csv
import json
import re
import shutil
import subprocess
import sys
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from matplotlib.figure import Figure

from fun.analysis.report import command as report_command
from fun.analysis.report import figures
from fun.analysis.report.estimates import ATARI_5, estimate, interquartile_mean
from fun.analysis.report.ticks import Decimals
from fun.envs.atari.scores import RANDOM_AND_HUMAN
from fun.errors import UserError
from fun.runs.events import EventWriter
from tests.analysis.helpers import Parsed, command
from tests.support import ENVIRON, ROOT, config_of, summary

SMALL = ["steps=40", "rollout=10", "env.num_envs=1", "env.groups=1"]
COMPASS, ATARI = (config_of(f"env={env}", *SMALL).model_dump() for env in ("compass", "atari"))
GYM = config_of("env=gym", "env.id=CartPole-v1", *SMALL).model_dump()
RELEASED = ROOT / "benchmarks/results/pong/fun_11"


def fake_run(folder, scores, base=COMPASS, info=None, stopped_by=None, **changes):
    """An episode ends every 10 steps, so four scores finish the run. It has no checkpoint, like a published one."""
    config = base | {key: base[key] | value if isinstance(value, dict) else value for key, value in changes.items()}
    folder.mkdir(parents=True)
    (folder / "config.yaml").write_text(yaml.safe_dump(config | {"run_dir": str(folder)}, sort_keys=False))
    rows = [["step", "seconds", "return", "length", *(f"info.{key}" for key in info or {})]]
    for index, score in enumerate(scores):
        rows.append([10 * index + 10, index / 2 + 0.5, score, 10, *(each[index] for each in (info or {}).values())])
    (folder / "episodes.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    told = {"steps": 10 * len(scores), "seconds": len(scores) / 2, "stopped_by": stopped_by}
    (folder / "summary.json").write_text(json.dumps(told | {"finished": len(scores) == 4 or bool(stopped_by)}))


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def cells(rows, *columns):
    return [tuple(row[column] for column in columns) for row in rows]


@pytest.fixture
def report(tmp_path, monkeypatch):
    """The groups and the runs under `tmp_path`. It leaves out the picture, which takes most of the time."""
    monkeypatch.setattr(report_command, "overview", lambda *_: b"\x89PNG tEXtSoftware\0fun report")

    def make(*overrides, **settings):
        command("report", *overrides, runs=tmp_path, out=tmp_path / "out", **settings)
        return [rows_of(tmp_path / "out" / name) for name in ("groups.csv", "runs.csv")]

    return make


def test_each_env_weighs_the_same_in_the_interquartile_mean():
    assert interquartile_mean(np.array([100, 2, 4, 0])) == 3
    # As 0 0 0 2 2 2 and 10 10 20 20 30 30, of which the middle six are left.
    assert interquartile_mean(np.array([2, 0]), np.array([10, 20, 30])) == pytest.approx(46 / 6)


def test_the_bootstrap_draws_seeds_within_each_env():
    scores = np.random.default_rng(0).normal(size=30)
    draws = np.sort(np.random.default_rng(1).choice(scores, (20_000, 30)))[:, 7:23].mean(1)
    assert np.ravel(estimate([scores[None]])[1:]) == pytest.approx(np.quantile(draws, [0.025, 0.975]), abs=0.04)
    assert np.ravel(estimate([np.zeros((1, 4)), np.ones((1, 4))])).tolist() == [0.5, 0.5, 0.5]


def test_a_real_run_has_its_summarys_score_whatever_was_edited(compass_run, tmp_path, report):
    shutil.copytree(compass_run, tmp_path / "a")
    before = report()
    assert float(before[1][0]["score"]) == pytest.approx(summary(compass_run)["return_mean"])
    config, episodes = tmp_path / "a/config.yaml", tmp_path / "a/episodes.csv"
    config.write_text(config.read_text().replace("steps: 240", "steps: 2e5").replace("radius: 3", "radius: 4"))
    header, *lines = episodes.read_text().splitlines()
    episodes.write_bytes("\r\n".join([header, *sorted(lines, reverse=True)]).encode("utf-8-sig"))
    assert report() == before


def test_edited_steps_in_a_run_without_checkpoints_change_nothing(tmp_path, report):
    for seed in range(2):
        fake_run(tmp_path / str(seed), [seed] * 4, seed=seed, steps=35)
    before = report()
    config = tmp_path / "1/config.yaml"
    config.write_text(config.read_text().replace("steps: 35", "steps: 2e5"))
    assert report() == before and cells(before[0], "group", "runs_counted") == [("fun", "2")]


def test_groups_follow_the_settings_and_protocols_stay_apart(tmp_path, report):
    for seed, score in enumerate([0, 2, 4, 100]):
        hardware = {"threads": seed + 1, "env": {"groups": seed + 1}, "loggers": [{"_target_": "wandb"}] * seed}
        fake_run(tmp_path / f"a/{seed}", [9, 9, score - 1, score + 1], seed=seed, lr=0.25, **hardware)
    fake_run(tmp_path / "b", [7] * 4, lr=0.5)
    fake_run(tmp_path / "c", [8] * 4, preset="paper", lr=0.1)
    fake_run(tmp_path / "d", [5] * 4, env={"radius": 3}, lr=0.5, optimizer="adam")
    groups, _ = report(window=2)
    assert cells(groups, "protocol", "group", "runs_counted", "iqm") == [
        ("compass, radius=3", "fun, lr=0.5", "1", "5.0"),
        ("compass, radius=10", "fun, lr=0.25", "4", "3.0"),
        ("compass, radius=10", "fun, lr=0.5", "1", "7.0"),
        ("compass, radius=10", "fun, paper", "1", "8.0"),
    ]
    assert [row["low"] == "" for row in groups] == [row["runs_counted"] == "1" for row in groups]
    assert cells(report(group_by="agent.name")[0], "runs_counted") == [("1",), ("6",)]


def test_runs_of_other_lengths_are_neither_pooled_nor_copies(tmp_path, report):
    fake_run(tmp_path / "a", [1] * 4)
    fake_run(tmp_path / "b", [2] * 2, steps=1e6)
    assert cells(report()[0], "group", "iqm") == [("fun, steps=40", "1.0"), ("fun, steps=1000000", "2.0")]


def test_a_seed_counts_once(tmp_path, report):
    fake_run(tmp_path / "a_cut_short", [9])
    fake_run(tmp_path / "b", [1] * 4)
    fake_run(tmp_path / "c_rerun", [2] * 4, threads=7)
    groups, runs = report()
    assert cells(groups, "runs_counted", "iqm", "low") == [("1", "1.0", "")]
    assert [row["run"] for row in runs if row["counted"] == "True"] == ["b"]
    assert any("counts once" in text and "c_rerun" in text for text in Parsed(tmp_path / "out/report.html").texts)


def test_released_and_new_runs_that_mean_the_same_are_one_group(tmp_path, report):
    old = yaml.safe_load((RELEASED / "config.yaml").read_text())
    typed = [f"agent.{key}={json.dumps(value)}" for key, value in old["agent"].items()]
    typed += [f"{key}={json.dumps(value)}" for key, value in old.items() if not isinstance(value, dict)]
    typed += [f"env.{key}={json.dumps(value)}" for key, value in old["env"].items()]
    shutil.copytree(RELEASED, tmp_path / "old")
    for name, more in {"new": [], "ppo": ["algorithm=ppo"], "relu": ["agent.latent=paper"]}.items():
        config, folder = config_of(*typed, "seed=1", "reward_unit=1", *more), shutil.copytree(RELEASED, tmp_path / name)
        (folder / "config.yaml").write_text(yaml.safe_dump(config.model_dump(), sort_keys=False))
        (folder / "summary.json").write_text(
            json.dumps(summary(RELEASED) | {"seed": 1, "protocol": config.env.protocol()})
        )
    assert cells(report()[0], "protocol", "group", "runs_counted") == [
        ("pong", "fun, algorithm=a2c, agent.latent=linear", "2"),
        ("pong", "fun, algorithm=a2c, agent.latent=paper", "1"),
        ("pong", "fun, algorithm=ppo", "1"),
    ]


@pytest.mark.parametrize(("shape", "groups"), [([4], 1), ([84, 84, 3], 2)])
def test_how_older_runs_shaped_an_observation_matters_only_if_it_is_no_vector(tmp_path, report, shape, groups):
    released = ("name", "num_envs", "groups", "clip_rewards", "id", "kwargs", "subprocesses")
    for seed, env in enumerate([GYM["env"], {key: GYM["env"][key] for key in released}]):
        fake_run(folder := tmp_path / str(seed), [1] * 4, GYM | {"env": env}, seed=seed)
        told = {"protocol": {"name": "gym", "id": env["id"], "kwargs": {}}, "spaces": {"observation": shape}}
        (folder / "summary.json").write_text(json.dumps(summary(folder) | told))
    assert cells(report()[0], "protocol") == [("CartPole-v1",)] * groups


def test_a_strangers_modules_are_not_imported_and_neither_is_torch(tmp_path, report, monkeypatch):
    (tmp_path / "theirs.py").write_text("open(__file__ + '.ran', 'w')")
    secret = "${oc.env:HOME}"
    fake_run(tmp_path / "agent", [1] * 4, agent={"_target_": "theirs.Smooth"}, preset=secret)
    fake_run(tmp_path / "net", [1] * 4, agent={"perception": {"_target_": "theirs.Net", "depth": 3}})
    fake_run(tmp_path / "ours", [1] * 4, callbacks=[{"_target_": "theirs.Stop"}])
    fake_run(tmp_path / "source", [1] * 4, env={"_target_": "theirs.Source", "name": "lab"})
    fake_run(tmp_path / "gym", [1] * 4, GYM, env={"id": "theirs:Maze-v0", "wrappers": [{"_target_": "theirs.W"}]})
    program = "import sys; from fun.cli.main import main; main(); assert 'torch' not in sys.modules"
    subprocess.run(
        [sys.executable, "-c", program, "report", "runs=.", "out=a.svg"], cwd=tmp_path, env=ENVIRON, check=True
    )
    assert set(cells(rows_of(tmp_path / "a.csv"), "panel", "group")) == {
        ("compass", f"Smooth, {secret}"),
        ("compass", "fun"),
        ("compass", "fun, perception=Net"),
        ("lab", "fun"),
        ("theirs:Maze-v0", "fun"),
    }
    # Runs of two ages are completed by our schemas, which must not import what the runs name either.
    monkeypatch.syspath_prepend(tmp_path)
    shutil.copytree(RELEASED, tmp_path / "old")
    fake_run(tmp_path / "text", [1] * 4, agent={"perception": "theirs.Net"})
    assert len(report()[1]) == 7 and not (tmp_path / "theirs.py.ran").exists()


def test_unfinished_stopped_and_damaged_runs(tmp_path, report, capsys):
    fake_run(tmp_path / "done", [1, 2, 3, 4])
    fake_run(tmp_path / "stopped", [0, 6], seed=2, stopped_by="mine.Solved")
    fake_run(tmp_path / "behind", [-50], seed=1)
    fake_run(tmp_path / "far", [1, 2, 90], lr=0.5)
    fake_run(tmp_path / "near", [3, 4], lr=0.5, seed=1)
    fake_run(tmp_path / "new", [], lr=0.5, seed=2)
    fake_run(tmp_path / "damaged", ["x", 1])
    groups, runs = report(window=1)
    assert cells(groups, "unfinished", "steps", "iqm") == [("1", "40", "5.0"), ("3", "20", "3.0")]
    assert ("stopped", "True", "mine.Solved", "20") in cells(runs, "run", "finished", "stopped_by", "steps")
    said = capsys.readouterr().err
    assert len(runs) == 6 and "damaged/episodes.csv is damaged" in said and "episodes have ended: new." in said


def test_the_episodes_that_end_first_do_not_start_the_curve(tmp_path, report):
    fake_run(tmp_path / "a", [0] * 4, env={"num_envs": 4})
    (tmp_path / "a/episodes.csv").write_text("step,seconds,return,length\n8,1,1,2\n40,2,0,10\n40,2,0,10\n40,2,0,10\n")
    report()
    assert {row["value"] for row in rows_of(tmp_path / "out/curves.csv")} == {"", "0.25"}


def test_info_numbers_and_axes(tmp_path, report):
    fake_run(tmp_path / "a", [5] * 4, ATARI, {"is_success": [0, 0, 1, ""]})
    fake_run(tmp_path / "b", [5] * 4, ATARI, {"is_success": [1, 1, 1, 1]}, env={"game": "hero"})
    groups, runs = report(window=3)
    assert cells(groups, "info.is_success") == cells(runs, "info.is_success") == [("1.0",), ("0.5",)]
    for axis, last in {"steps": 40, "frames": 160, "seconds": 2}.items():
        report(metric="is_success", x=axis, window=3)
        curve = rows_of(tmp_path / "out/curves.csv")[-1]
        assert (curve["panel"], float(curve[axis]), curve["value"]) == ("IQM over 2 envs", last, "0.75")
    assert cells(report(metric="Length")[0], "iqm", "human_normalised") == [("10.0", "")] * 2
    assert not (tmp_path / "out/aggregates.csv").exists()


def test_a_logged_scalar_is_without_what_a_resume_purged(tmp_path, report):
    fake_run(tmp_path / "a", [1] * 4)
    fake_run(tmp_path / "no_events", [1] * 4, seed=1)
    for purge, points in [(None, {10: 1, 20: 2, 30: 99}), (21, {40: 4})]:
        events = EventWriter(tmp_path / "a", purge)
        for step, value in points.items():
            events.scalars({"policy/entropy": value}, step)
        events.close()
    assert cells(report(metric="policy/entropy")[1], "run", "score") == [("a", "4.0")]
    curve = cells(rows_of(tmp_path / "out/curves.csv"), "steps", "value")
    assert curve == [("10.0", "1.0"), ("20.0", "2.0"), ("40.0", "4.0")]
    with pytest.raises(UserError, match="They have: return, length, policy/entropy"):
        report(metric="entropy")


def test_the_aggregate_has_the_games_that_all_groups_share_under_one_protocol(tmp_path, report, capsys):
    tuned_ppo = dict(zip(ATARI_5, [36_516, 15.1, 9_910, 15_787, 8_325], strict=True))
    for game, score in tuned_ppo.items():
        fake_run(tmp_path / f"{game}/a", [score] * 4, ATARI, env={"game": game})
        fake_run(tmp_path / f"{game}/b", [RANDOM_AND_HUMAN[game][1]] * 4, ATARI, env={"game": game}, preset="human")
    fake_run(tmp_path / "alone", [1e6] * 4, ATARI)
    fake_run(tmp_path / "compass", [1e6] * 4)
    for preset in (None, "human"):
        fake_run(tmp_path / f"{preset}", [1e6] * 4, ATARI, env={"game": "hero", "sticky_actions": 0.25}, preset=preset)
    report()
    rows = rows_of(tmp_path / "out/aggregates.csv")
    assert {row["envs"] for row in rows} == {"; ".join(ATARI_5)}
    assert [row["aggregate"].removesuffix(", sticky_actions=0") for row in rows[::2]] == ["IQM over 5 games", "Atari-5"]
    middle_three = (34_156 / 34_827.5 + 7_617.7 / 5_756.7 + 15_025.6 / 6_481.2) / 3
    assert [float(row["value"]) for row in rows] == pytest.approx([middle_three, 1, 119, 101**0.9653 - 1], rel=0.005)
    said = capsys.readouterr().err
    assert "pong has no run of fun, human" in said and "No aggregate has compass" in said


def test_names_stay_text(tmp_path, report):
    names = ["=1+1", "<script>alert(1)<", '@x,"y']
    for seed, name in enumerate(names):
        fake_run(tmp_path / name, [-1] * 4, preset="<b>$\\frac$", seed=seed)
    _, runs = report()
    assert {row["run"] for row in runs} == {"'=1+1", names[1], "'@x,\"y"} and runs[0]["score"] == "-1.0"
    page = Parsed(tmp_path / "out/report.html")
    assert set(names) <= set(page.texts) and not {"script", "b"} & set(page.tags)
    assert [source[:15] for source in page.sources] == ["data:image/png;"]


def test_a_figure_has_the_users_labels_as_text(tmp_path):
    for name, lr in {"a": 0.25, "b": 0.5}.items():
        fake_run(tmp_path / name, [1, 2, 3, 4], lr=lr)
    labels = r"""labels=["fun, lr=0.5: $\frac <&> α: 2",fun:FuN,compass:The compass,return:Score]"""
    for name in ("figure.svg", "figure.PDF", "figure.svg", "figure.PDF"):
        command("report", labels, runs=tmp_path, out=tmp_path / name)
    texts = [text.text for text in ElementTree.parse(tmp_path / "figure.svg").iterfind(".//{*}text")]
    assert texts[-2:] == [r"$\frac <&> α: 2", "FuN, lr=0.25"] and {"The compass", "Score", "steps"} <= set(texts)
    dashes = set(re.findall("stroke-dasharray:([^;]*);", (tmp_path / "figure.svg").read_text()))
    assert [bool(pattern.strip()) for pattern in dashes] == [True]  # an empty one hides its line in some viewers
    pdf = (tmp_path / "figure.PDF").read_bytes()
    assert b"/FontFile2" in pdf and b"/Type3" not in pdf and b"/MediaBox [ 0 0 234 " in pdf
    assert cells(rows_of(tmp_path / "figure.csv"), "panel", "group", "value")[-1] == ("The compass", texts[-2], "2.5")


def test_tick_labels_differ_and_never_touch(tmp_path, monkeypatch):
    for index, (middle, gap) in enumerate([(-499.99, 0.003), (1_234_567, 20), (1e-7, 1e-9), (1, 1e-15)]):
        for lr in (1, 2):
            fake_run(tmp_path / f"{index}_{lr}", [middle + gap * lr] * 4, env={"radius": index + 1}, lr=lr)
    drawn = []

    def draw(figure: Figure, *_, **__):
        figure.draw_without_rendering()
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
            drawn.append([(label.get_text(), label.get_window_extent()) for label in axis.get_ticklabels()])
        return b"drawn"

    monkeypatch.setattr(figures, "_encoded", draw)
    command("report", runs=tmp_path, out=tmp_path / "out")
    assert len(drawn) == 24
    for labels in drawn:
        assert len({text for text, _ in labels}) == len(labels) > 1
        assert not any(first.overlaps(second) for (_, first), (_, second) in pairwise(labels))


@pytest.mark.parametrize(
    "ticks", [["0.05", "0.15"], ["−0.2", "0.0", "0.2"], ["1,234,570", "1,234,580"], ["1.02e−07", "1.04e−07"]]
)
def test_a_tick_says_its_value(ticks):
    assert Decimals().format_ticks([float(tick.replace("−", "-").replace(",", "")) for tick in ticks]) == ticks


def test_only_a_reports_own_files_are_replaced(tmp_path):
    fake_run(tmp_path / "a", [1] * 4, info={"x": [1] * 4})
    out = tmp_path / "out"
    for _ in range(2):
        command("report", runs=tmp_path, out=out)
    Figure().savefig(tmp_path / "mine.png")
    widened = (out / "groups.csv").read_bytes().replace(b"\r\n", b",notes\r\n")
    theirs = {"curves.png": (tmp_path / "mine.png").read_bytes(), "groups.csv": widened}
    for name in ("report.html", "curves.png", "groups.csv", "runs.csv", "curves.csv", "aggregates.csv"):
        folder = shutil.copytree(out, tmp_path / f"with {name}")
        (folder / name).write_bytes(theirs.get(name, b"run,protocol\n1,2\n"))
        before = {path: path.read_bytes() for path in folder.iterdir()}
        with pytest.raises(UserError, match=f"would replace [^ ]*with {name}/{name}, which"):
            command("report", runs=tmp_path, out=folder)
        assert {path: path.read_bytes() for path in folder.iterdir()} == before
    for figure, mine in {"mine.png": "mine.png", "a/episodes.pdf": "episodes.csv"}.items():
        with pytest.raises(UserError, match=f"would replace .*{mine}"):
            command("report", runs=tmp_path, out=tmp_path / figure)


def test_a_released_report_is_replaced(tmp_path, report):
    fake_run(tmp_path / "a", [1] * 4)
    (out := tmp_path / "out").mkdir()
    Figure(figsize=(13, 1)).savefig(out / "curves.png")
    (out / "report.html").write_text(
        '<!doctype html><html lang="en"><meta charset="utf-8">\n<title>Report on 2 runs</title>'
    )
    (out / "runs.csv").write_text("run,protocol,group,seed,finished,steps,seconds,games,score\r\n")
    (out / "groups.csv").write_text(
        "protocol,group,runs_counted,unfinished,steps,seconds,iqm,low,high,human_normalised,settings\r\n"
    )
    assert cells(report()[1], "run") == [("a",)]


def test_mistakes(tmp_path, report):
    with pytest.raises(UserError, match="There is no folder"):
        command("report", runs=tmp_path / "absent", out=tmp_path / "out")
    with pytest.raises(UserError, match="no training run"):
        report()
    fake_run(tmp_path / "a", [1])
    fake_run(tmp_path / "b", [1], preset="paper")
    for typed, message in {
        "group_by=agent.alfa": r"Did you mean agent\.alpha",
        "metric=policy/entropy": "They have: return, length. .*tensorboard",
        "labels=[lstm:LSTM]": "one of these names: fun; fun, paper; compass; return",
        'labels=["fun,paper:fun"]': "would call both",
    }.items():
        with pytest.raises(UserError, match=message):
            report(typed)
    with pytest.raises(UserError, match=r"ends in \.pdf or \.svg or \.png"):
        command("report", runs=tmp_path, out=tmp_path / "figure.eps")
    (tmp_path / "a/config.yaml").write_text("{")
    (tmp_path / "b/config.yaml").write_text("env: 3")
    with pytest.raises(UserError, match=r"config\.yaml is missing or damaged"):
        report()
