"""Reads and writes episodes.csv, which has a row for each episode that ended in training."""

import csv
import io
import math
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from fun.errors import UserError
from fun.system.files import write_atomically

EPISODES = "episodes.csv"
REQUIRED = ("step", "seconds", "return", "length")
ENV = "env"  # orders the episodes that end at one step; older runs lack it
INFO = "info."  # before each key of `info`, which then is neither one of our columns nor a spreadsheet's formula


class EpisodeRow(NamedTuple):
    step: int  # of the run, over all envs, when the episode ended
    seconds: float
    score: float
    length: int
    env: int
    info: Mapping[str, float]


class Episodes(NamedTuple):
    """Columns with an entry per episode, in the order in which they ended."""

    steps: np.ndarray
    seconds: np.ndarray
    returns: np.ndarray
    lengths: np.ndarray
    info: dict[str, np.ndarray]  # NaN where an episode had no such number


def read_episodes(path: Path) -> Episodes:
    columns = _numbers(path, *_read_lines(path))
    order = _order(columns)
    steps, seconds, returns, lengths = (columns[name][order] for name in REQUIRED)
    info = {unquote(name.removeprefix(INFO)): columns[name][order] for name in columns if name.startswith(INFO)}
    return Episodes(steps, seconds, returns, lengths, info)


def cut_episodes(path: Path, last_step: float) -> None:
    """Leaves the file as we write it, with the episodes up to `last_step`. Columns that a user added stay."""
    header, lines = _read_lines(path) if path.exists() and path.stat().st_size else (list(REQUIRED), [])
    columns, rows = _numbers(path, header, lines), _rows(path, lines)
    kept = [rows[index] for index in _order(columns) if columns["step"][index] <= last_step]
    _write_cells(path, header if ENV in header else [*header, ENV], kept)


class EpisodeWriter:
    """Appends to the file. It keeps nothing open, so the file may be moved or saved again between calls."""

    def __init__(self) -> None:
        self._header: list[str] = []
        self._left_as: tuple[int, ...] | None = None

    def append(self, path: Path, episodes: Sequence[EpisodeRow]) -> None:
        if self._left_as is None or self._left_as != _stamp(path):
            cut_episodes(path, math.inf)
            self._header = _read_lines(path)[0]
        rows = [_cells(episode) for episode in episodes]
        if new := list(dict.fromkeys(name for row in rows for name in row if name not in self._header)):
            self._header += new
            _write_cells(path, self._header, _rows(path, _read_lines(path)[1]))
        with path.open("ab") as file:
            file.write(_encoded([[row.get(name, "") for name in self._header] for row in rows]))
        self._left_as = _stamp(path)

    def sync(self, path: Path) -> None:
        """Waits until the disk has the rows."""
        with suppress(FileNotFoundError), path.open("r+b") as file:
            os.fsync(file.fileno())


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_size


def _cells(episode: EpisodeRow) -> dict[str, str]:
    step, seconds, score, length, env, info = episode
    ours = zip((*REQUIRED, ENV), (str(step), f"{seconds:.3f}", f"{score:.10g}", str(length), str(env)), strict=True)
    return dict(ours) | {_info_column(key): f"{value:.10g}" for key, value in info.items()}


def _info_column(key: str) -> str:
    """Escaped as in a URL wherever a spreadsheet might start another cell, whichever separator it expects."""
    return INFO + re.sub(r"[^\w./-]", lambda found: quote(found[0], errors="replace"), key)


def _encoded(rows: Sequence[Sequence[str]]) -> bytes:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue().encode(errors="surrogateescape")


def _write_cells(path: Path, header: list[str], rows: list[list[str]]) -> None:
    write_atomically(path, _encoded([header, *(row + [""] * (len(header) - len(row)) for row in rows)]))


def _read_lines(path: Path) -> tuple[list[str], list[str]]:
    """The columns' names, and the whole lines after them."""
    try:
        text = path.read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    first, *lines = [line for line in text.splitlines(keepends=True) if line.strip(' \t\n,"\0')] or [""]
    names = [name.strip() for row in _rows(path, [first]) for name in row]
    header = [name.lower() if name.lower() in (*REQUIRED, ENV) else name for name in names]
    if not set(REQUIRED) <= set(header):
        raise UserError(
            f"{path} is damaged: its first line must name the columns {','.join(REQUIRED)}. "
            "If a spreadsheet saved it, save it again as CSV in UTF-8, with commas."
        )
    if lines and not lines[-1].endswith("\n") and _is_half_written(path, header, lines[-1]):
        lines.pop()
    return header, lines


def _rows(path: Path, lines: list[str]) -> list[list[str]]:
    try:
        return list(csv.reader(lines))
    except csv.Error as error:
        raise UserError(f"{path} is damaged: {error}.") from error


def _is_half_written(path: Path, header: list[str], line: str) -> bool:
    try:
        _numbers(path, header, [line])
    except UserError:
        return True
    return len(_rows(path, [line])[0]) < len(header)


def _numbers(path: Path, header: list[str], lines: list[str]) -> dict[str, np.ndarray]:
    """Our columns. Only the required ones may have no empty cell."""
    ours = {name: index for index, name in enumerate(header) if name in (*REQUIRED, ENV) or name.startswith(INFO)}
    if lines:
        # Several times faster than what follows, but it takes no empty cell.
        with suppress(ValueError):
            table = np.loadtxt(lines, delimiter=",", quotechar='"', comments=None, usecols=[*ours.values()], ndmin=2)
            return dict(zip(ours, table.T, strict=True))

    def number(row: list[str], index: int, name: str) -> float:
        cell = row[index].strip() if index < len(row) else ""
        try:
            return float(cell) if cell or name in REQUIRED else math.nan
        except ValueError:
            raise UserError(f"{path} is damaged: {name} is not a number in the row {','.join(row)[:80]!r}.") from None

    rows = _rows(path, lines)
    return {name: np.array([number(row, index, name) for row in rows], float) for name, index in ours.items()}


def _order(columns: dict[str, np.ndarray]) -> np.ndarray:
    return np.lexsort([columns[name] for name in (ENV, "step") if name in columns])
