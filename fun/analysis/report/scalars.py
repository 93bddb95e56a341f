"""Reads the scalars in a run's TensorBoard files."""

from collections import defaultdict
from pathlib import Path

from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader
from tensorboard.compat.proto.event_pb2 import SessionLog

from fun.errors import UserError


def read_scalars(folder: Path) -> dict[str, dict[int, float]]:
    """By tag, then by step. A file is read as far as it is whole."""
    scalars: dict[str, dict[int, float]] = defaultdict(dict)
    for path in sorted(folder.glob("events.out.tfevents.*")):
        try:
            for event in LegacyEventFileLoader(str(path)).Load():
                if event.session_log.status == SessionLog.START:  # a resume, which took the run back to this step
                    for tag, points in scalars.items():
                        scalars[tag] = {step: value for step, value in points.items() if step < event.step}
                for entry in event.summary.value:
                    if entry.HasField("simple_value"):
                        scalars[entry.tag][event.step] = entry.simple_value
        except Exception as error:  # TensorBoard has errors of its own, and others if TensorFlow is installed
            raise UserError(f"Cannot read {path}: {error}.") from error
    return {tag: dict(sorted(points.items())) for tag, points in scalars.items() if points}
