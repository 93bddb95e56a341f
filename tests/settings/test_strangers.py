"""A run folder may come from anyone. Each payload here only leaves a file in the test's own folder."""

import shlex
import shutil
import sys
from contextlib import suppress

import pytest
import torch
import yaml

import fun
from fun.errors import UserError
from fun.runs import checkpoints
from fun.settings.trees import nested, overlaid
from fun.training.callbacks import Callback
from tests.support import TINY, command, config_of, newest, resolved, run

PAYLOAD = "open('ran', 'w').close()\nfrom fun.agents import FeudalAgent\nclass Agent(FeudalAgent): pass"
CALLS = []
OPENINGS = {
    "resume": lambda folder: run(folder, "steps=48"),
    "init_from": lambda folder: run("new", f"init_from={folder}", "steps=24"),
    "checkpoint": lambda folder: run("new", f"init_from={checkpoints.numbered(folder)[-1]}", "steps=24"),
    "cfg": lambda folder: command("train", f"run_dir={folder}", "--cfg", "job"),
    "load": fun.load,
    **{
        name: lambda folder, name=name: command(name, f"run={folder}")
        for name in ("eval", "video", "inspect", "export")
    },
}


def function(*arguments, **settings):
    CALLS.append(arguments)


class Writes(Callback):
    def __init__(self, where="", patience=1):
        pass


@pytest.fixture(scope="module")
def honest(tmp_path_factory):
    run(folder := tmp_path_factory.mktemp("honest"), *TINY, "steps=24")
    return folder


@pytest.fixture
def forged(honest, here):
    def forge(changes):
        folder = shutil.copytree(honest, here / "gift/run", dirs_exist_ok=True)
        checkpoint = newest(folder)
        checkpoint["config"] = overlaid(checkpoint["config"], nested(changes))
        torch.save(checkpoint, checkpoints.numbered(folder)[-1])
        (folder / "config.yaml").write_text(yaml.safe_dump(checkpoint["config"]))
        return folder

    return forge


@pytest.mark.parametrize("opening", OPENINGS)
def test_no_command_imports_code_from_the_run(opening, forged, here):
    folder = forged({"agent._target_": "payload.Agent"})
    (folder / "payload.py").write_text(PAYLOAD)
    sys.path.append(str(folder))
    with pytest.raises(UserError, match="may have come with the run"):
        OPENINGS[opening](folder)
    assert not (here / "ran").exists()


def test_a_report_imports_nothing_from_the_run(forged, here):
    (forged({"agent._target_": "gift.payload.Agent"}).parent / "payload.py").write_text(PAYLOAD)
    with suppress(UserError):
        command("report", "runs=gift", "out=table.svg")
    assert not (here / "ran").exists()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"agent._target_": "gift.payload.Agent"}, "come with the run"),
        ({"agent.perception._target_": "gift.payload.Agent"}, "come with the run"),
        ({"callbacks": ["gift:payload.Agent"]}, "come with the run"),
        ({"loggers": ["tool.__main__.Agent"]}, "it is a program"),
        ({"agent._target_": "this.Agent"}, "standard library"),
        ({"env._target_": f"{__name__}.function"}, "not a subclass"),
        ({"callbacks": [{"_target_": f"{__name__}.function"}]}, "not a subclass"),
        ({"agent.perception._target_": "torch.nn.Identity"}, "observation_space, features"),
    ],
)
def test_what_a_stored_path_may_not_name(changes, message, forged, here):
    folder = forged(changes)
    (here / "tool").mkdir()
    for path in ("gift/payload.py", "tool/__main__.py"):
        (here / path).write_text(PAYLOAD)
    with pytest.raises(UserError, match=message):
        run(folder, "steps=48")
    assert not (here / "ran").exists() and not CALLS


def test_a_gymnasium_id_is_guarded_too(forged, here):
    env = config_of("env=gym", "env.id=CartPole-v1").env.model_dump() | {"id": "gift.payload:CartPole-v1"}
    folder = forged({"env": env})
    (folder.parent / "payload.py").write_text(PAYLOAD)
    with pytest.raises(UserError, match="come with the run"):
        fun.load(folder)
    assert not (here / "ran").exists()


@pytest.mark.parametrize("again", ["train run_dir=gift/run", "eval run=gift/run episodes=1"])
def test_a_path_that_is_typed_again_is_trusted(again, forged, here):
    (forged({"agent._target_": "gift.payload.Agent"}).parent / "payload.py").write_text(PAYLOAD)
    command(*again.split(), "agent._target_=gift.payload.Agent")
    assert (here / "ran").exists()


def test_the_users_own_module_needs_no_typing(forged, here):
    (here / "mine.py").write_text(PAYLOAD)
    assert type(fun.load(forged({"agent._target_": "mine.Agent"})).agent).__module__ == "mine"


def test_stored_text_is_never_interpolated(forged, here, monkeypatch, capsys):
    monkeypatch.setenv("SECRET", "swordfish")
    folder = forged({"preset": (text := "${oc.env:SECRET}")})
    for opening in ("resume", "init_from", "cfg"):
        OPENINGS[opening](folder)
    assert fun.load(folder).config.preset == newest("new")["config"]["preset"] == text
    assert "swordfish" not in str(capsys.readouterr())


def test_a_stored_destination_must_be_given_again():
    harmless = resolved(callbacks=[{"_target_": Writes, "where": "return_mean", "patience": 3}])
    assert resolved(stored=harmless) == harmless
    stored = resolved(callbacks=[{"_target_": Writes, "where": "../notes.txt"}])
    with pytest.raises(UserError, match="where to write") as refusal:
        resolved(stored=stored)
    advised = shlex.split(str(refusal.value).partition("Add ")[2])[0]
    assert resolved(advised, stored=stored) == stored and resolved("callbacks=[]", stored=stored).callbacks == []


@pytest.mark.parametrize(
    ("stored", "message"),
    [
        ("agent._target_=gift.payload.Agent", "come with the run"),
        ("agent.name=${oc.env:HOME}", "not taken from a folder"),
        (r"agent.name=$\{oc.env:HOME\}", "not taken from a folder"),
        (f"+hydra.callbacks.a._target_={__name__}.function", "not taken from a folder"),
        ("experiment=../../gift/conf", "not taken from a folder"),
        (f"callbacks=[{{_target_:{__name__}.Writes,where:/a}}]", "where to write"),
    ],
)
def test_a_sweeps_folder_is_no_way_in(stored, message, here):
    (folder := here / "gift").mkdir()
    (folder / "payload.py").write_text(PAYLOAD)
    record = {"task": [*TINY, "steps=24", "seed=0,1", stored], "hydra": []}
    (folder / "multirun.yaml").write_text(yaml.safe_dump({"hydra": {"overrides": record}}))
    with pytest.raises(UserError, match=message):
        command("train", "-m", "run_dir=gift")
    assert not (here / "ran").exists() and not CALLS and not list(folder.glob("seed=*"))
