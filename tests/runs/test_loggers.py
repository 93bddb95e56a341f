import io
import json
import os
import sys

import gymnasium as gym
import pytest
from PIL import Image

from fun.errors import RunError, UserError
from fun.runs import Logger, RunInfo
from fun.runs.episodes import read_episodes
from fun.runs.loggers.mlflow import MLflow
from fun.runs.loggers.wandb import WeightsAndBiases
from tests.support import TINY, run, toy
from tests.toy_envs import Counting

CALLS = []


class Remembers(Logger):
    def start(self, run):
        CALLS.append(("start", run))

    def scalars(self, values, step):
        CALLS.append(("scalars", values, step))

    def close(self, summary):
        CALLS.append(("close", summary))


class Fails(Logger):
    METHODS = ("__init__", "start", "scalars", "close")

    def __init__(self, method):
        if method == 0:
            self.fail()
        setattr(self, self.METHODS[method], self.fail)

    def fail(self, *arguments):
        for argument in arguments:
            if isinstance(argument, dict):
                argument.clear()
        raise ConnectionError("the server is down")


class Succeeds(Counting):
    """From its second episode on, it says that it succeeded."""

    episodes = 0

    def step(self, action):
        *result, _ = super().step(action)
        self.episodes += result[2]
        return *result, {"is_success": True, "return": -3, "words": "no number"} if self.episodes > 1 else {}


gym.register("Succeeds-v0", Succeeds)
REMEMBERS = "tests.runs.test_loggers.Remembers"


@pytest.fixture(autouse=True)
def calls():
    CALLS.clear()
    return CALLS


@pytest.fixture
def offline(tmp_path, monkeypatch):
    """Both trackers write only under tmp_path, and report nothing to their makers."""
    for name in [name for name in os.environ if name.startswith(("WANDB_", "MLFLOW_"))]:
        monkeypatch.delenv(name)
    folders = {f"WANDB_{kind}DIR": str(tmp_path) for kind in ("", "CONFIG_", "CACHE_", "DATA_")}
    wandb = {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false", "WANDB_SILENT": "true", **folders}
    mlflow = {"MLFLOW_DISABLE_TELEMETRY": "true", "MLFLOW_TRACKING_URI": f"sqlite:///{tmp_path}/store.db"}
    for name, value in (wandb | mlflow).items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)


def log_a_picture(logger, folder, kind):
    Image.new("RGB", (4, 4)).save(picture := io.BytesIO(), kind)
    logger.start(RunInfo("0" * 32, folder, {}, 0))
    logger.image("clip", picture.getvalue(), 7)
    logger.scalars({"info/a(b)": 1.0}, 7)
    logger.close({"finished": True})


def test_a_logger_is_told_of_one_run_over_a_resume(tmp_path, calls):
    summaries = [run(tmp_path, *TINY, f"loggers=[{REMEMBERS}]", "steps=24"), run(tmp_path, "steps=48")]
    run(tmp_path / "other", *TINY, f"loggers=[{REMEMBERS}]", "steps=24")
    assert [call[0] for call in calls] == ["start", "scalars", "close"] * 3
    first, again, other = (info for _, info in calls[::3])
    assert first.id == again.id != other.id
    assert (again.steps, again.settings["steps"], again.folder) == (24, 48, tmp_path)
    assert [calls[2][1], calls[5][1]] == summaries and calls[4][2] == 48
    assert not list(tmp_path.glob("events.*"))


def test_a_logger_hears_that_a_run_failed(tmp_path, calls):
    with pytest.raises(RunError):
        crashing = [*toy("Faulty", fault="crash", after=20), "agent.normalise_observations=false"]
        run(tmp_path, *crashing, f"loggers=[{REMEMBERS}]")
    assert calls[-1] == ("close", None)


@pytest.mark.parametrize("method", range(4), ids=Fails.METHODS)
def test_a_logger_that_fails_disturbs_neither_training_nor_other_loggers(method, tmp_path, calls, capsys):
    loggers = f"loggers=[{{_target_:tests.runs.test_loggers.Fails,method:{method}}},{REMEMBERS}]"
    assert run(tmp_path, *TINY, loggers, "log_every=24", "steps=72")["finished"]
    assert [call[2] for call in calls if call[0] == "scalars" and "loss/total" in call[1]] == [24, 48, 72]
    assert capsys.readouterr().err.count("ConnectionError: the server is down") == 1


@pytest.mark.parametrize("extra", ["wandb", "mlflow"])
def test_a_missing_extra_is_refused_before_anything_is_written(extra, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(UserError, match=rf'pip install ".\[{extra}\]"'):
        run(tmp_path / "run", *TINY, f"loggers=[{extra}]")
    assert not (tmp_path / "run").exists()


def test_the_numbers_in_info_reach_the_file_the_loggers_and_the_summary(tmp_path, calls):
    env = [*toy("Counting"), "env.id=Succeeds-v0", "agent.normalise_observations=false"]
    result = run(tmp_path, *env, f"loggers=[{REMEMBERS}]", "steps=96")
    assert result["info_mean"] == {"is_success": 1, "return": -3} and result["return_mean"] > 0
    assert calls[-2][1]["info/is_success"] == 1
    assert list(read_episodes(tmp_path / "episodes.csv").info["is_success"] == 1) == [False] * 4 + [True] * 8


def test_mlflow_goes_on_in_one_tracked_run(tmp_path, offline, capsys):
    mlflow = pytest.importorskip("mlflow")
    run(tmp_path / "run", *TINY, "loggers=[mlflow]", "steps=24")
    run(tmp_path / "run", "steps=48")
    assert "The logger" not in capsys.readouterr().err
    client = mlflow.MlflowClient()
    (tracked,) = client.search_runs([client.get_experiment_by_name("fun").experiment_id])
    assert [point.step for point in client.get_metric_history(tracked.info.run_id, "loss/total")] == [24, 48]
    assert (tracked.info.status, tracked.data.params["agent.width"]) == ("FINISHED", "8")
    assert json.loads(next(tmp_path.rglob("artifacts/config.json")).read_text())["steps"] == 48
    log_a_picture(MLflow(), tmp_path, "gif")
    assert list(tmp_path.rglob("artifacts/clip/*.gif"))


def test_wandb_goes_on_in_one_tracked_run(tmp_path, offline, capsys):
    wandb = pytest.importorskip("wandb")
    try:
        run(tmp_path / "run", *TINY, "loggers=[wandb]", "steps=24")
        run(tmp_path / "run", "steps=48")
        stored = list(tmp_path.glob("wandb/offline-*/*.wandb"))
        for kind in ("gif", "png"):
            log_a_picture(WeightsAndBiases(), tmp_path, kind)
    finally:
        wandb.teardown()
    assert "The logger" not in capsys.readouterr().err and len({path.name for path in stored}) == 1
    assert all(b"loss/total" in path.read_bytes() and b"max_grad_norm" in path.read_bytes() for path in stored)
    assert {path.suffix for path in tmp_path.glob("wandb/offline-*/files/media/*/clip*")} == {".gif", ".png"}
    assert not list((tmp_path / "run").rglob("*wandb*"))
