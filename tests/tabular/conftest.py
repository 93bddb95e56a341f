import pytest

from fun.settings.compose import load_config


@pytest.fixture
def configure():
    return lambda *overrides: load_config("tabular", list(overrides))


@pytest.fixture
def map_file(tmp_path):
    def write(text):
        path = tmp_path / "map.txt"
        path.write_bytes(text.encode())
        return path

    return write
