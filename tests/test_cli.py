import json
import os
import pty
import re
import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fun.cli.usage import describe
from fun.errors import UserError
from fun.runs import progress
from fun.settings.compose import load_config
from fun.settings.request import Request
from fun.training.trainer import Trainer
from tests.support import ENVIRON, TINY, command, fun, run, summary


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("train stpes=5", "Unknown setting stpes. Did you mean steps"), ("trian", "Did you mean train")],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(arguments, message, tmp_path):
    result = fun(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1), result.stderr
    assert message in result.stderr and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("env.game=pogn", "Did you mean pong"),
        ("steps=-1", "steps=-1"),
        ("device=cuda:99", "device=c"),
        ("env=gym env.id=CartPol-v1", "CartPole"),
        ("--steps 1000", "as in steps=1000"),
        ("--run-dir=a", "as in run_dir=a"),
        ("--cfg", "expected one argument"),
        ("--config-dir absent", "no config folder absent"),
    ],
)
def test_a_mistaken_command_leaves_nothing(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UserError, match=message):
        command("train", *arguments.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("redirection", "status"), [(">&-", 0), ("| true", 0), (">/dev/full", 1)])
def test_lost_output_gives_no_traceback(redirection, status):
    line = f"set -o pipefail; {shlex.quote(sys.executable)} -m fun --help {redirection}"
    result = subprocess.run(["bash", "-c", line], capture_output=True, text=True, env=ENVIRON)
    assert (result.returncode, len(result.stderr.splitlines())) == (status, status), result.stderr


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("lr=nan", "lr=nan: it should be a finite number"),
        ("env.num_envs=0", "env.num_envs=0"),
        ("steps=2.5", "steps=2.5"),
        ("steps=true", "steps"),
        ("+typo=1", "Unknown setting typo"),
        ("+agent.typo=1", "Unknown setting agent.typo"),
        ("game=pong", "Did you mean env.game"),
        ("agent=lstm agent.alpha=1", "belongs to another agent"),
        ("agent=ppo", "Choose from: .*fun, lstm"),
        ("env=gym", "needs an env.id"),
        ("env.game=combat", "two players"),
        ("env=t_maze env.min_length=11", "more than length"),
        ("device=tpu", "device=tpu: it should be auto, cpu"),
        ("seed=0,1", "Add -m"),
        ("rollout=100,200", "or type rollout=100200"),
        ("agent.horizons=5,20", r"or type agent.horizons=\[5,20\]"),
        ("agent=null", "Choose from"),
        ("env.kwargs.x=1", "add env=.*gym"),
        ("rollout=abc", "rollout=abc"),
        ("preset=paper", "Type experiment=paper"),
        ("algorithm=ppo algorithm.minibatches=8", "multiple of 16"),
        ("agent=lstm algorithm=ppo algorithm.minibatches=3", "multiple of 3"),
        ("run_dir=", "run_dir"),
        ("pong", "key=value"),
    ],
)
def test_bad_settings_are_named(overrides, message):
    with pytest.raises(UserError, match=message):
        load_config("train", overrides.split())


def test_values_as_people_type_them():
    typed = [
        "steps=1e7",
        "env.game=Montezuma's Revenge",
        "log_every=10,000",
        "eval_every=2.5M",
        "agent=LSTM",
        "device=GPU",
        "optimizer=RMSProp",
        "env.colour=True",
    ]
    clean = [
        "steps=10000000",
        "env.game=montezuma_revenge",
        "log_every=10000",
        "eval_every=2500000",
        "agent=lstm",
        "device=cuda",
        "optimizer=rmsprop",
        "env.colour=true",
    ]
    assert load_config("train", typed) == load_config("train", clean)


@given(st.text("aé 0.,=/'\\()[*", max_size=8).map(lambda rest: f"0{rest}"))
def test_a_path_stays_text(path):
    assert load_config("train", [f"run_dir={path}"]).run_dir == path


def test_train_ends_with_its_summary_and_makes_its_own_folder(tmp_path):
    result = fun("train", *TINY, "steps=48", cwd=tmp_path)
    (folder,) = tmp_path.glob("runs/*")
    assert result.returncode == 0 and json.loads(result.stdout) == summary(folder)
    assert "\r" not in result.stderr and list(tmp_path.iterdir()) == [tmp_path / "runs"]


def test_hydras_interpolations_work(capsys):
    command("train", "seed=3", "run_dir=runs/${now:%Y}_${seed}", "--cfg", "job", "--package", "run_dir")
    assert re.fullmatch(r"runs/\d{4}_3\n", capsys.readouterr().out)


def test_help_lists_the_settings_with_their_meanings(capsys):
    assert "train" in fun("--help").stdout
    command("train", "env=compass", "--help")
    assert "steps from the centre" in (shown := capsys.readouterr().out) and "defaults:" not in shown


@pytest.mark.parametrize("choices", [[], ["env=Compass"], ["experiment=paper"], ["experiment=published_losses"]])
def test_the_last_value_that_help_shows_is_the_one_in_force(choices):
    shown = re.findall(r"control_weight: (\S+)", describe(Request(choices)))[-1]
    assert float(shown) == load_config("train", choices).agent.control_weight


def test_a_terminal_gets_a_bar(tmp_path):
    ours, theirs = pty.openpty()
    words = [sys.executable, "-m", "fun", "train", *TINY, "steps=240", f"run_dir={tmp_path}"]
    subprocess.run(["stty", "cols", "120", "rows", "20"], stdin=theirs, check=True)
    subprocess.run(words, stderr=theirs, stdout=subprocess.DEVNULL, env=ENVIRON, check=True)
    shown = os.read(ours, 10_000).decode()
    assert "100%|" in shown and "steps/s, score" in shown


@pytest.mark.parametrize(
    ("device", "settings", "told"),
    [("H100", [], True), ("cpu", [], False), ("H100", ["experiment=gpu"], False), ("H100", TINY, False)],
)
def test_a_plain_atari_run_on_a_gpu_names_the_preset_once(device, settings, told, tmp_path, monkeypatch, capsys):
    def on_that_device(trainer, *arguments, build=Trainer.__init__):
        build(trainer, *arguments)
        trainer.setup["device"] = device

    monkeypatch.setattr(Trainer, "__init__", on_that_device)
    small = ["env.num_envs=2", "rollout=10", "agent.normalise_observations=false"]
    for steps in (20, 40):
        run(tmp_path, *small, *settings, f"steps={steps}")
    assert capsys.readouterr().err.count("experiment=gpu") == told


def test_a_log_gets_occasional_plain_lines(monkeypatch, capsys):
    times = iter([0, 10, 40, 50])
    monkeypatch.setattr(progress, "monotonic", lambda: next(times))
    shown = progress.Progress(start=0, total=1000)
    for steps in (100, 400, 500):
        shown.show(steps, 1.5)
    assert capsys.readouterr().err == "400 of 1,000 steps, score 1.50, 10 steps/s, 01:00 left\n"
