"""Where a report goes. It replaces an earlier report's files, and no others."""

import re
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from fun.errors import UserError
from fun.system.files import writing

MARK = "fun report"  # in the metadata of each figure
FIGURES = (".pdf", ".svg", ".png")
OTHER_FILES = (".csv", ".eps", ".gif", ".html", ".jpeg", ".jpg", ".pgf", ".ps", ".tex", ".tif", ".tiff", ".webp")
PAGE, PICTURE = "report.html", "curves.png"
GROUPS, RUNS, CURVES, AGGREGATES = "groups.csv", "runs.csv", "curves.csv", "aggregates.csv"
FOLDER = (PAGE, PICTURE, GROUPS, RUNS, CURVES, AGGREGATES)

# A program that saves one of our figures again writes another start or producer.
_FIGURE = {
    ".pdf": rb"%PDF.*/Creator \(fun report\)\s*/Producer \(Matplotlib",
    ".svg": rb"<\?xml[^>]*>\n<!DOCTYPE svg.{,1000}<dc:title>fun report</dc:title>",
    ".png": rb"\x89PNG.{,100}tEXtSoftware\0fun report",
}
_PAGE = rb'<!doctype html><html lang="en">.{,2000}<title>Report on \d+ runs?</title>'
_UNMARKED_PICTURE = rb"\x89PNG.{12}\0\0\x05\x14.{,100}tEXtSoftware\0Matplotlib"  # of version 0.1.0: 1,300 pixels wide
_INFO = rb'(,metric(,info\.[^,\r]*|,"info\.([^"]|"")*")*)?\r?\n'
_SHEETS = {
    GROUPS: rb"protocol,group,runs_counted,unfinished,steps,seconds,iqm,low,high,human_normalised,settings" + _INFO,
    RUNS: rb"run,protocol,group,seed,finished,steps,seconds,(games,score|episodes,score,counted,stopped_by)" + _INFO,
    AGGREGATES: rb"aggregate,group,runs_counted,value,low,high,envs\r?\n",
    CURVES: rb"panel,group,quantity,(steps|frames|seconds),value,low,high,runs_counted\r?\n",
}


def figure_kind(out: Path) -> str | None:
    """pdf, svg or png; None for a folder."""
    if out.is_dir():
        return None
    if (suffix := out.suffix.lower()) in OTHER_FILES or (out.exists() and suffix not in FIGURES):
        raise UserError(f"out={out} should be a folder, or a figure that ends in {' or '.join(FIGURES)}.")
    return suffix[1:] if suffix in FIGURES else None


def is_ours(path: Path) -> bool:
    def starts(pattern: bytes) -> bool:
        return path.is_file() and re.match(pattern, path.read_bytes(), re.DOTALL) is not None

    if path.name == PAGE:
        return starts(_PAGE)
    if path.suffix == ".csv":
        return starts(_SHEETS[CURVES]) or (path.name in _SHEETS and starts(_SHEETS[path.name]))
    if starts(_FIGURE[path.suffix.lower()]):
        return True
    # An unmarked picture is ours only beside a report of its own age, which had no curves.csv.
    unmarked = path.name == PICTURE and not path.with_name(CURVES).exists() and is_ours(path.with_name(PAGE))
    return unmarked and starts(_UNMARKED_PICTURE)


def refuse_foreign(paths: Iterable[Path]) -> None:
    try:
        foreign = [str(path) for path in paths if path.exists() and not is_ours(path)]
    except OSError as error:
        raise UserError(f"Cannot read {error.filename}: {error.strerror}.") from error
    if foreign:
        raise UserError(
            f"The report would replace {' and '.join(foreign)}, which fun report did not write or which was changed "
            "since. Choose another out, or move what is there."
        )


def write(contents: dict[Path, bytes]) -> list[str]:
    """All files or none. No content removes what an earlier report left. Returns the files' names."""
    with ExitStack() as drafts:
        for path, content in contents.items():
            if content:
                drafts.enter_context(writing(path)).write_bytes(content)
    for path, content in contents.items():
        if not content:
            path.unlink(missing_ok=True)
    return [path.name for path, content in contents.items() if content]
