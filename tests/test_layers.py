"""The package's layers: what may import what."""

import ast
import re

import pytest

from tests.support import ROOT

LAYERS = "errors system settings objectives envs nets agents acting runs training analysis tabular api cli __main__"
RANK = {name: rank for rank, name in enumerate(LAYERS.split())}
MODULES = [path for path in sorted((ROOT / "fun").rglob("*.py")) if path != ROOT / "fun/__init__.py"]


def layer_of(path):
    return path.relative_to(ROOT / "fun").parts[0].removesuffix(".py")


def imported(source):
    """Also inside functions, and for type checking alone."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def upward(source, layer):
    ours = [name for name in imported(source) if name.split(".")[0] == "fun" and name != "fun.__version__"]
    return [name for name in ours if RANK.get([*name.split("."), "api"][1], RANK["api"]) > RANK[layer]]


def test_no_import_runs_upwards():
    assert {path: found for path in MODULES if (found := upward(path.read_text(), layer_of(path)))} == {}


@pytest.mark.parametrize("source", ["def f():\n import fun.training.run", "from fun import agents", "import fun"])
def test_an_upward_import_is_noticed(source):
    assert upward(source, "envs") and not upward(source, "cli")


@pytest.mark.parametrize(
    ("pattern", "layers"),
    [
        (r"hydra|omegaconf", {"settings", "cli"}),
        (r"ale_py|fun\.envs\.(atari|gym|tasks)\.", {"envs"}),
        (r"fun\.agents\.(feudal|Feudal)", {"agents", "analysis"}),
    ],
)
def test_knowledge_stays_in_its_layers(pattern, layers):
    knowing = {
        layer_of(path) for path in MODULES if any(re.match(pattern, name) for name in imported(path.read_text()))
    }
    assert knowing and knowing <= layers
