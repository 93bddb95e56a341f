"""What can be checked of the Docker files without an engine."""

import json
import re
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


@pytest.mark.parametrize("line", PROJECT["dependencies"] + PROJECT["optional-dependencies"]["joblib"])
def test_each_dependency_is_pinned_within_its_range(line):
    requirement = Requirement(line)
    pinned = pins("constraints.txt") | pins("constraints-image.txt")
    version = pinned.get(canonicalize_name(requirement.name))
    assert version, f"Pin {requirement.name} in constraints.txt or constraints-image.txt."
    assert version in requirement.specifier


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
