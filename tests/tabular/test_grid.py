import pytest

from fun.envs.finite.grid import read_map
from fun.errors import UserError

MAP = "S..\n##.\nG..\n"


@pytest.mark.parametrize(
    "text",
    [
        MAP,
        MAP.rstrip(),
        MAP.replace("\n", "\r\n"),
        "\ufeff" + MAP,
        MAP.replace("\n", " \t\n"),
        "\n" + MAP.replace("\n", "\n  \n"),
        MAP.lower(),
        "  " + MAP.replace("\n", "\n  "),
    ],
)
def test_a_map_reads_the_same_however_it_was_saved(map_file, text):
    grid = read_map(map_file(text))
    assert grid.shape == (3, 3)
    assert grid.cells.tolist() == [[0, 0], [0, 1], [0, 2], [1, 2], [2, 0], [2, 1], [2, 2]]
    assert grid.cells[grid.goals].tolist() == [[2, 0]]
    assert grid.cells[grid.starts].tolist() == [[0, 0]]


def test_without_a_start_every_cell_is_one(map_file):
    assert read_map(map_file(".#G")).starts.tolist() == [True, True]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("G..\n\n..\n", "line 3, column 3: this row has 2 cells, but the first has 3"),
        ("G..\r\n.....\r\n", "line 2, column 4: this row has 5 cells"),
        ("G..\n  .x.\n", "line 2, column 4: unknown character 'x'"),
        ("\ufeffG .\n", "line 1, column 2: unknown character ' '"),
        ("S..\n...\n\n", "line 2, column 3: the map ends without a goal"),
        ("##", "line 1, column 2: the map ends without a goal"),
        ("\n\n", "line 1, column 1: the map is empty"),
        ("G" * 101, "line 1, column 101: .* limit is 100x100"),
        ("G\n" * 101, "line 101, column 1: .* limit is 100x100"),
        pytest.param("G" * 2_000_000, "limit is 100x100", id="huge"),
    ],
)
def test_a_fault_is_named_with_its_place(map_file, text, message):
    with pytest.raises(UserError, match=message):
        read_map(map_file(text))


def test_the_largest_map_is_read(map_file):
    assert read_map(map_file(("G" * 100 + "\n") * 100)).shape == (100, 100)


def test_files_that_are_no_maps(tmp_path):
    with pytest.raises(UserError, match="No such file"):
        read_map(tmp_path / "absent.txt")
    (tmp_path / "wide.txt").write_text(MAP, encoding="utf-16")
    with pytest.raises(UserError, match="Save it as UTF-8"):
        read_map(tmp_path / "wide.txt")
