import sys
from pathlib import Path

import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty current folder that is not on the Python path. What is imported from it is forgotten afterwards."""
    monkeypatch.setattr(sys, "path", [str(Path(entry).absolute()) for entry in sys.path])
    monkeypatch.chdir(tmp_path)
    before = set(sys.modules)
    yield tmp_path
    for name in set(sys.modules) - before:
        spec = vars(sys.modules[name]).get("__spec__")
        if spec and str(tmp_path) in str(spec):
            del sys.modules[name]
