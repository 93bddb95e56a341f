"""Imports what settings name. A stored run may be a stranger's, so it cannot have just anything imported."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import reduce
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

SWEEP_RECORD = "multirun.yaml"

_OPENED: ContextVar[tuple[Path, ...]] = ContextVar("opened", default=())  # a stored sweep may name a source run
_LOCAL_CLASSES: dict[str, type] = {}  # given from Python, and not to be found by an import


@contextmanager
def opening(path: Path) -> Iterator[None]:
    """The settings that are checked in this block were stored in `path`: a run, a checkpoint or a sweep."""
    folder = path.expanduser().absolute()
    folder = folder.parent if folder.is_file() else folder
    folder = (folder.parent if folder.name == "checkpoints" else folder).resolve()
    token = _OPENED.set((*_OPENED.get(), folder.parent if (folder.parent / SWEEP_RECORD).exists() else folder))
    try:
        yield
    finally:
        _OPENED.reset(token)


def check_module(name: str) -> None:
    """Raises a ValueError if the settings that are being checked may not import this module.

    A module that is already imported runs no new code. That is how a path that the user types again gets through.
    """
    parts = name.split(".")
    if not all(part.isidentifier() for part in parts):
        raise ValueError(f"{name} is not an import path")
    for depth in range(1, len(parts) + 1):
        if (module := ".".join(parts[:depth])) in sys.modules:
            continue
        # Finding a submodule imports its package, which has passed by now.
        try:
            spec = find_spec(module)
        except ImportError:
            return  # the import itself will say so
        nearby = PathFinder.find_spec(module, [str(Path.cwd())]) if depth == 1 and not spec else None
        if not (spec := spec or nearby):
            return
        for run in _OPENED.get():
            if reason := _objection(spec, run):
                raise ValueError(f"a stored run may not import {module}, as {reason}. If you trust it, type it again")
        if nearby:
            sys.path.append(str(Path.cwd()))  # last, so that it hides no installed module


def _objection(spec: ModuleSpec, run: Path) -> str | None:
    top, *inner = spec.name.split(".")
    if top in sys.stdlib_module_names:
        return "it is in the standard library"
    if "__main__" in inner:
        return "it is a program"
    packages = [Path(folder).resolve() for folder in spec.submodule_search_locations or ()]
    files = [Path(spec.origin)] if spec.origin and spec.has_location else []
    places = [*packages, *(file.resolve() for file in files), *(file.parent.resolve() for file in files)]
    came_with_run = any(place.is_relative_to(run) for place in places)
    if came_with_run or any(run.is_relative_to(package) for package in packages):
        return "its code may have come with the run"
    return None


def imported(path: str) -> Any:
    """What `package.module.Name` or `package.module:Name` names."""
    if path in _LOCAL_CLASSES:
        return _LOCAL_CLASSES[path]
    if "<locals>" in path:
        raise ValueError(f"{path} was defined inside a function, so only the program that defines it can use it")
    module, *names = path.replace(":", ".").split(".")
    check_module(module)
    try:
        found = importlib.import_module(module)
        while len(names) > 1 and hasattr(found, "__path__") and _has_submodule(found, names[0]):
            check_module(module := f"{found.__name__}.{names.pop(0)}")
            found = importlib.import_module(module)
        return reduce(getattr, names, found)
    except (ImportError, SyntaxError, AttributeError) as error:
        hint = ". Only the program that defines it can use it" * (module == "__main__")
        raise ValueError(f"cannot import {path}: {error}{hint}") from error


def _has_submodule(package: Any, name: str) -> bool:
    module = f"{package.__name__}.{name}"
    return module in sys.modules or (name.isidentifier() and find_spec(module) is not None)


def path_of(cls: type) -> str:
    """The name under which a run records a class, and under which `imported` finds it again in this program."""
    path = f"{cls.__module__}.{cls.__qualname__}"
    home: Any = sys.modules.get(cls.__module__)
    if reduce(lambda owner, name: getattr(owner, name, None), cls.__qualname__.split("."), home) is cls:
        _LOCAL_CLASSES.pop(path, None)
    else:
        _LOCAL_CLASSES[path] = cls
    return path
