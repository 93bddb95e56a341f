"""Maps as text: `#` wall, `.` floor, `G` goal, `S` start."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fun.errors import UserError

WINDY_MAP = Path(__file__).with_name("windy.txt")
MAX_SIDE = 100
MAX_CHARACTERS = 1_000_000

COMPASS = ("north", "south", "east", "west")
OFFSETS = np.array([(-1, 0), (1, 0), (0, 1), (0, -1)])  # in rows and columns


@dataclass(frozen=True)
class Grid:
    """The cells that are not walls are numbered in reading order."""

    shape: tuple[int, int]
    cells: np.ndarray  # [cell, 2]: row and column
    goals: np.ndarray  # [cell], bool
    starts: np.ndarray  # [cell], bool: all cells, where the map marks none

    def neighbours(self) -> np.ndarray:
        """[cell, direction]: where a move leads. A wall or the map's edge leaves it in place."""
        own = np.arange(len(self.cells))
        numbers = np.full(np.add(self.shape, 2), -1)
        numbers[*(self.cells + 1).T] = own
        targets = self.cells[:, None] + 1 + OFFSETS
        reached = numbers[targets[..., 0], targets[..., 1]]
        return np.where(reached < 0, own[:, None], reached)


def read_map(path: str | Path) -> Grid:
    try:
        with Path(path).expanduser().open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise UserError(f"Cannot read the map {path}: {error.strerror}.") from error
    except UnicodeDecodeError as error:
        raise UserError(f"The map {path} is not UTF-8 text. Save it as UTF-8.") from error
    if len(text) > MAX_CHARACTERS:
        raise UserError(f"The map {path} is too large: the limit is {MAX_SIDE}x{MAX_SIDE} cells.")
    return parse_map(text, str(path))


def parse_map(text: str, name: str = "map") -> Grid:
    """Case, blank lines and the space around a row do not matter."""
    rows: list[str] = []
    for number, line in enumerate(text.splitlines(), start=1):
        if row := line.strip():
            indent = len(line) - len(line.lstrip())
            if fault := _find_fault(row, rows):
                raise UserError(f"{name}, line {number}, column {indent + fault[0] + 1}: {fault[1]}.")
            rows.append(row.upper())
            end = f"line {number}, column {indent + len(row)}"
    if not rows:
        raise UserError(f"{name}, line 1, column 1: the map is empty.")
    symbols = np.array([list(row) for row in rows])
    floor = symbols[symbols != "#"]
    if "G" not in floor:
        raise UserError(f"{name}, {end}: the map ends without a goal. Mark a cell with G.")
    starts = floor == "S" if "S" in floor else np.ones(len(floor), bool)
    return Grid((len(rows), len(rows[0])), np.argwhere(symbols != "#"), floor == "G", starts)


def _find_fault(row: str, rows_above: list[str]) -> tuple[int, str] | None:
    """The index in `row` of its first fault, and what is wrong there."""
    for index, symbol in enumerate(row):
        if symbol not in "#.GgSs":
            return index, f"unknown character {symbol!r}. Use # (wall), . (floor), G (goal) or S (start)"
        if index == MAX_SIDE or len(rows_above) == MAX_SIDE:
            return index, f"the map is too large: the limit is {MAX_SIDE}x{MAX_SIDE} cells"
    if rows_above and len(row) != (width := len(rows_above[0])):
        return min(len(row), width), f"this row has {len(row)} cells, but the first has {width}"
    return None
