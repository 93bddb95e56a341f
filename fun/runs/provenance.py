"""Which code made a run."""

import platform
import subprocess
from importlib.metadata import version
from pathlib import Path

from fun import __version__

PACKAGE = Path(__file__).parent.parent
LIBRARIES = ("torch", "numpy", "gymnasium", "ale-py", "hydra-core")


def checkout_commit(root: Path) -> str | None:
    """With `-dirty` if there are uncommitted changes."""
    if not (root / ".git").exists():
        return None
    describe = ["git", "-C", str(root), "describe", "--always", "--dirty", "--abbrev=40", "--exclude=*"]
    try:
        return subprocess.run(describe, capture_output=True, text=True, check=False).stdout.strip() or None
    except FileNotFoundError:
        return None


def versions() -> dict[str, str | None]:
    stamp = PACKAGE / "COMMIT"  # written into wheels by hatch_build.py
    return {
        "fun": __version__,
        "commit": stamp.read_text() if stamp.exists() else checkout_commit(PACKAGE.parent),
        "python": platform.python_version(),
        **{library: version(library) for library in LIBRARIES},
    }
