"""Stamps the commit into wheels and source archives, where git can no longer be asked."""

import os
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class StampCommit(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        self.scratch = tempfile.TemporaryDirectory()
        if version == "editable":
            return
        sys.path.insert(0, self.root)
        from fun.runs.provenance import checkout_commit

        if commit := os.environ.get("FUN_COMMIT") or checkout_commit(root):
            stamp = Path(self.scratch.name, "COMMIT")
            stamp.write_text(commit)
            build_data["force_include"][str(stamp)] = "fun/COMMIT"
