"""Writes TensorBoard events, without torch."""

import struct
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from tensorboard.compat.proto.event_pb2 import Event, SessionLog
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.text.summary_v2 import text_pb
from tensorboard.summary.writer.record_writer import RecordWriter

from fun.system.files import write_atomically

# Around each event in a file: its length with a checksum, and another checksum.
HEAD, TAIL = struct.Struct("<QI"), struct.Struct("<I")


def drop_points_after(folder: Path, step: int) -> None:
    """Takes them out of the files, as TensorBoard's default loader ignores the event that asks for a purge."""
    for path in folder.glob("events.out.tfevents.*"):
        content, kept, start = path.read_bytes(), bytearray(), 0
        with suppress(struct.error, DecodeError):  # a kill left half of the last one
            while (end := start + HEAD.size + HEAD.unpack_from(content, start)[0] + TAIL.size) <= len(content):
                event = Event.FromString(content[start + HEAD.size : end - TAIL.size])
                if event.step <= step or not event.HasField("summary"):
                    kept += content[start:end]
                start = end
        if len(kept) < start:
            write_atomically(path, bytes(kept))


class EventWriter:
    """Writes in the caller's thread, so that a full disk is an error there and a kill loses nothing."""

    def __init__(self, folder: Path, purge_from_step: int | None = None) -> None:
        """The purge is for a TensorBoard that has already read the points that `drop_points_after` takes out."""
        # TensorBoard reads a folder's files in the order of their names.
        self._file = (folder / f"events.out.tfevents.{time.time_ns()}").open("xb")
        self._records = RecordWriter(self._file)
        self._write(file_version="brain.Event:2")
        if purge_from_step is not None:
            self._write(step=purge_from_step, session_log=SessionLog(status=SessionLog.START))

    def scalars(self, values: Mapping[str, float], step: int) -> None:
        entries = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()]
        self._write(step=step, summary=Summary(value=entries))

    def text(self, tag: str, text: str, step: int) -> None:
        # Indented, Markdown shows it as it is.
        block = "".join(f"    {line}\n" for line in text.splitlines())
        self._write(step=step, summary=text_pb(tag, block))

    def image(self, tag: str, encoded: bytes, step: int) -> None:
        """A PNG or a GIF, which may be animated."""
        entry = Summary.Value(tag=tag, image=Summary.Image(encoded_image_string=encoded))
        self._write(step=step, summary=Summary(value=[entry]))

    def close(self) -> None:
        self._file.close()

    def _write(self, **fields: Any) -> None:
        self._records.write(Event(wall_time=time.time(), **fields).SerializeToString())
        self._file.flush()
