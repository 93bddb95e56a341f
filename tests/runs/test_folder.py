"""Nothing is lost, whatever is done to a run's folder."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch

from fun.errors import RunError, UserError
from fun.runs import checkpoints
from fun.runs.folder import locked
from fun.runs.stored import read_run
from fun.training import Callback
from fun.training.collector import Collector
from tests.support import TINY, contents, episodes, games, newest, run, summary

MEANWHILE = "callbacks=[tests.runs.test_folder.Meanwhile]"


class Meanwhile(Callback):
    action = None

    def after_update(self, update):
        if update.steps == 48:
            Meanwhile.action()


def best(folder):
    return checkpoints.load_named(folder, "best")


@pytest.mark.parametrize(
    ("remove", "ends_in"), [(lambda path: path.rename(path.with_name("old")), "old"), (shutil.rmtree, "exp_continued")]
)
def test_a_run_never_writes_into_another_that_took_its_folders_name(remove, ends_in, tmp_path, monkeypatch):
    others = {}

    def replace_the_folder():
        remove(tmp_path / "exp")
        run(tmp_path / "exp", *TINY, "agent=lstm", "steps=24")
        others.update(contents(tmp_path / "exp"))

    monkeypatch.setattr(Meanwhile, "action", replace_the_folder)
    result = run(tmp_path / "exp", *TINY, MEANWHILE, "steps=120")
    assert contents(tmp_path / "exp") == others
    assert result == summary(tmp_path / ends_in) and result["run_dir"] == str(tmp_path / ends_in)
    assert (len(episodes(tmp_path / ends_in)) == result["episodes"]) == (ends_in == "old")
    assert run(tmp_path / ends_in, "steps=144")["steps"] == 144


def test_a_write_is_repeated_if_the_folder_moves_in_the_middle_of_it(tmp_path):
    def write(path):
        if path.name == "here":
            path.rename(tmp_path / "there")
        (path / "file").touch()

    (tmp_path / "here").mkdir()
    with locked(tmp_path / "here") as folder:
        folder.write(write)
    assert (tmp_path / "there/file").exists()


def test_episodes_that_were_saved_again_survive_a_resume(tmp_path):
    run(tmp_path / "whole", *TINY, "steps=240")
    run(tmp_path / "parts", *TINY, "steps=120")
    header, *rows = (path := tmp_path / "parts/episodes.csv").read_text().splitlines()
    path.write_bytes("\r\n".join([header, *reversed(rows)]).encode("utf-8-sig"))
    assert run(tmp_path / "parts", "steps=240")["return_mean"] == summary(tmp_path / "whole")["return_mean"]
    assert games(tmp_path / "parts") == games(tmp_path / "whole")


def test_episodes_that_are_damaged_during_a_run_are_set_aside(tmp_path, monkeypatch):
    monkeypatch.setattr(Meanwhile, "action", lambda: (tmp_path / "episodes.csv").write_text("a;b\n"))
    assert run(tmp_path, *TINY, MEANWHILE, "steps=120")["finished"] and episodes(tmp_path)
    assert [path.read_text() for path in tmp_path.glob("episodes.*.csv")] == ["a;b\n"]


@pytest.mark.parametrize(("its_episodes", "stays"), [(2, False), (100, True)])
def test_a_lucky_early_score_does_not_keep_best_pt(its_episodes, stays, tmp_path):
    folder = shutil.copytree(Path(__file__).parents[1] / "fixtures/format_4", tmp_path / "old")
    lucky = newest(folder)
    episodes = its_episodes * lucky["config"]["env"]["num_envs"]
    lucky["summary"] |= {"return_mean": 2.0, "episodes": episodes}
    lucky["tally"]["best_return_mean"] = 2.0
    checkpoints.save(folder, lucky, keep=2, is_best=True)
    result = run(folder, f"steps={lucky['steps'] + 1}")
    assert best(folder)["steps"] == (lucky if stays else result)["steps"]
    assert result["return_mean"] == pytest.approx(np.mean([float(score) for _, score, _ in games(folder)[-100:]]))


def test_a_run_has_no_score_until_every_env_has_ended_an_episode(tmp_path):
    result = run(tmp_path, *TINY, "env.num_envs=32", "env.time_limit=100", "rollout=20", "steps=1")
    assert result["episodes"] > 0 and result["return_mean"] is None and best(tmp_path)["steps"] == 640


def test_steps_below_the_progress_finish_the_run_everywhere(tmp_path, monkeypatch):
    monkeypatch.setattr(Meanwhile, "action", lambda: 1 / 0)
    with pytest.raises(RunError):
        run(tmp_path, *TINY, MEANWHILE, "steps=240")
    result = run(tmp_path, "steps=10")
    assert result["finished"] and result == summary(tmp_path) == read_run(tmp_path).summary == run(tmp_path)


@pytest.mark.parametrize("held", [np.zeros(2), lambda: None], ids=["unreadable", "unwritable"])
def test_a_checkpoint_can_be_read_whatever_the_envs_snapshot_holds(held, tmp_path, monkeypatch):
    monkeypatch.setattr(Collector, "snapshot", lambda _: {"state": held})
    run(tmp_path, *TINY, "steps=24")
    assert (newest(tmp_path)["steps"], newest(tmp_path)["games"]) == (24, None)
    with pytest.raises(RunError, match="its learner must hold only"):
        checkpoints.save(tmp_path, newest(tmp_path) | {"learner": held}, keep=2, is_best=True)
    assert newest(tmp_path)["learner"]["updates"] == 1


def test_a_checkpoint_given_as_a_path_is_that_very_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for steps, name in enumerate("ab"):
        Path(name).mkdir()
        checkpoints.save(Path(name), {"steps": steps}, keep=2, is_best=True)
    torch.save({"format": checkpoints.FORMAT, "steps": 2}, "mine.pt")
    names = {"best": 0, "BEST.pt": 0, "0": 0, "b/checkpoints/best.pt": 1, "mine.pt": 2}
    assert {name: checkpoints.load_named(Path("a"), name)["steps"] for name in names} == names
    with pytest.raises(UserError, match=r"Cannot read the checkpoint nowhere/best\.pt"):
        checkpoints.load_named(Path("a"), "nowhere/best.pt")
    shutil.copy("mine.pt", "best.pt")
    with pytest.raises(UserError, match="Give one of these paths"):
        checkpoints.load_named(Path("a"), "best.pt")
