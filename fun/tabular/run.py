"""`fun tabular`: runs a study, and writes down what it found."""

import io
import json
import time
from contextlib import closing
from dataclasses import asdict
from pathlib import Path
from typing import Any

import yaml

from fun.errors import RunError, UserError
from fun.runs.events import EventWriter
from fun.runs.folder import LOCK, locked, make_folder
from fun.system.console import say
from fun.system.files import write_atomically
from fun.tabular.config import TabularConfig
from fun.tabular.convergence import ConvergenceStudy
from fun.tabular.dayan_hinton import DayanHintonStudy
from fun.tabular.report import Report


def run(config: TabularConfig) -> dict[str, Any]:
    began = time.perf_counter()
    study = ConvergenceStudy(config) if config.study == "convergence" else DayanHintonStudy(config)
    folder = make_folder(config.run_dir, "tabular")
    _require_empty(folder)  # before the lock, which would leave a file in someone's folder
    with locked(folder) as held:
        _require_empty(folder)
        report = study.run()
        say("\n".join(map(str, [*report.claims, *report.notes])))
        folder = held.path
        summary = {
            "passed": all(claim.holds for claim in report.claims),
            **report.figures,
            "seconds": time.perf_counter() - began,
            "run_dir": str(folder),
            "claims": [asdict(claim) | {"holds": claim.holds} for claim in report.claims],
        }
        try:
            _save(folder, config, report, summary)
        except OSError as error:
            raise RunError(f"Cannot write the results to {folder}: {error.strerror}.") from error
    say(f"Pictures and curves are in {folder}")
    return summary


def _require_empty(folder: Path) -> None:
    if any(path.name != LOCK for path in folder.iterdir()):
        raise UserError(f"{folder} is not empty. Name a new or empty folder as run_dir.")


def _save(folder: Path, config: TabularConfig, report: Report, summary: dict[str, Any]) -> None:
    write_atomically(folder / "config.yaml", yaml.safe_dump(config.model_dump(), sort_keys=False).encode())
    with closing(EventWriter(folder)) as events:
        events.text("verdicts", "\n".join(map(str, report.claims)), 0)
        for name, curve in report.curves.items():
            for step, value in zip(curve.steps, curve.values, strict=True):
                events.scalars({f"tabular/{name}": float(value)}, int(step))
    for name, draw in report.pictures.items():
        png = io.BytesIO()
        draw().savefig(png, format="png")
        write_atomically(folder / f"{name}.png", png.getvalue())
    write_atomically(folder / "summary.json", json.dumps(summary, indent=2).encode())
