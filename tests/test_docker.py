"""The pins, the scripts, and what can be checked of the Docker files without an engine."""

import json
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]


def pins(file: str) -> dict[str, str]:
    found = re.findall(r"^([\w.-]+)==([\w.]+)", (ROOT / file).read_text(), re.MULTILINE)
    return {canonicalize_name(name): version for name, version in found}


def last_instruction(keyword: str) -> str:
    return re.findall(rf"^{keyword} (.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)[-1]


def requirements() -> dict[str, Requirement]:
    found = map(Requirement, sum(PROJECT["optional-dependencies"].values(), PROJECT["dependencies"]))
    return {canonicalize_name(needed.name): needed for needed in found if needed.name != PROJECT["name"]}


@pytest.mark.parametrize("name", requirements())
def test_each_dependency_is_pinned_within_its_range(name):
    version = pins("constraints.txt").get(name)
    assert version, f"Pin {name} in constraints.txt."
    assert version in requirements()[name].specifier


def test_the_image_has_the_tested_torch_and_python():
    [version] = re.findall(r"^ARG TORCH_VERSION=(.*)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    assert version == pins("constraints.txt")["torch"]
    assert f"BASE=python:{(ROOT / '.python-version').read_text().strip()}-" in (ROOT / "Dockerfile").read_text()


@pytest.mark.parametrize(
    ("arguments", "extras"),
    [
        (["run_dir=runs/wandb_joblib"], ""),
        (["env=envpool"], "envpool"),
        (["-m", "hydra/launcher=submitit_slurm", "hydra/sweeper=optuna"], "slurm,optuna"),
        (["hydra/launcher=joblib", "loggers=[WandB, mlflow]"], "joblib,mlflow,wandb"),
    ],
)
def test_scripts_train_installs_the_extras_that_it_needs(tmp_path, arguments, extras):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / ".venv/bin").mkdir(parents=True)
    for name in ("scripts/setup", ".venv/bin/fun"):
        (tmp_path / name).write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
        (tmp_path / name).chmod(0o755)
    output = subprocess.check_output([tmp_path / "scripts/train", *arguments], text=True)
    assert output.splitlines() == [extras, "train", *arguments]
    assert set(filter(None, extras.split(","))) <= PROJECT["optional-dependencies"].keys()


def test_nothing_is_pinned_twice():
    assert not pins("constraints.txt").keys() & pins("constraints-image.txt").keys()


def test_no_shell_stands_between_docker_stop_and_the_trainer():
    assert json.loads(last_instruction("ENTRYPOINT")) == ["fun"]


def test_the_user_is_a_number_and_not_root():
    assert int(last_instruction("USER").partition(":")[0]) > 0


def test_tensorboard_is_published_on_localhost_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert ports == ["127.0.0.1:6006:6006"]


def test_the_compose_trainer_resumes_from_the_volume():
    assert "run_dir=/runs/" in SERVICES["train"]["command"]
    assert "runs:/runs" in SERVICES["train"]["volumes"]


def test_the_compose_trainer_insists_on_the_gpu_that_it_asks_for():
    """With no variable set, compose takes the innermost default."""
    [device] = re.findall(r" device=(?:\$\{\w+:-)*(\w+)", SERVICES["train"]["command"])
    assert device == "cuda"


def test_the_image_looks_for_the_driver_where_gke_mounts_it():
    assert "\nENV LD_LIBRARY_PATH=/usr/local/nvidia/lib64\n" in (ROOT / "Dockerfile").read_text()


def test_no_tensorboard_is_allowed_that_needs_an_old_setuptools():
    assert "2.20.0" not in requirements()["tensorboard"].specifier
