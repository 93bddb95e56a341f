"""Overrides as people type them, and as Hydra reads them."""

import re
from contextlib import suppress

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.errors import HydraException

GROUPS = ("agent", "env", "algorithm", "experiment")
PATHS = ("run_dir", "run", "runs", "init_from", "out", "map", "checkpoint")


def override_key(override: str) -> str:
    return override.partition("=")[0].lstrip("+~")


def parse(override: str) -> Override:
    return OverridesParser.create().parse_overrides([override])[0]


def tidy(override: str) -> str:
    """An override as Hydra wants it: a path, or a title with an apostrophe, as nothing but text, and 10,000 whole."""
    key, _, value = override.partition("=")
    is_bare = not re.match(r"""$|['"\[{]|.*\$\{""", value)
    if is_bare and key in PATHS and value != "null":
        return f"{key}={_quoted(value)}"
    # No list of values has 000 or 050 in it.
    if re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", value) and ",0" in value:
        return f"{key}={value.replace(',', '')}"
    if is_bare and not re.search(r"[,\[{]|^\w+\(", value) and not re.fullmatch(r"[\w.+/:-]*", value, re.ASCII):
        with suppress(HydraException):
            parse(override)
            return override
        return f"{key}={_quoted(value)}"
    return override


def _quoted(text: str) -> str:
    escaped = re.sub(r"(\\*)('|$)", lambda found: found[1] * 2 + ("\\'" if found[2] else ""), text)
    return f"'{escaped}'"
