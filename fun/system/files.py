"""Writing a file so that a crash or a full disk leaves either its old content or all of the new."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fun.errors import UserError

DRAFT_PREFIX = ".partial"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """An empty draft with the same suffix, which replaces `path` only if the block succeeds."""
    draft = path.parent / f"{DRAFT_PREFIX}.{secrets.token_hex(4)}{path.suffix}"
    try:
        draft.touch()
        yield draft
        with draft.open("ab") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content)


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """`replacing`, for a path that the user chose. A place that cannot be written is refused before the block."""
    try:
        if path.is_dir():
            raise UserError(f"Cannot write {path}: it is a folder.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            yield draft
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror or error}.") from error
