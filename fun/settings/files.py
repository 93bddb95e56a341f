"""The config files behind a command, in the order of Hydra's defaults list. Hydra's global state is left as found."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.config_repository import CachingConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.override_parser.types import Override
from omegaconf import DictConfig, OmegaConf

from fun.errors import UserError
from fun.settings.overrides import GROUPS, override_key, parse, tidy

# A wheel has the configs inside the package; a checkout has them beside it.
CONFIGS = next(path for parent in Path(__file__).parents[1:3] if (path := parent / "configs").is_dir())


class File(NamedTuple):
    name: str  # such as agent/fun
    folder: str  # that holds the groups
    settings: DictConfig  # from the root down
    chosen_as: str | None  # the group, if the file is one of its choices and not included by another

    @property
    def is_ours(self) -> bool:
        return self.folder == str(CONFIGS)


class Listing(NamedTuple):
    files: list[File]
    overrides: list[Override]  # those that set a value
    chosen: set[str]  # the groups that the user chose, by an override or in a file


@dataclass(frozen=True)
class Search:
    """Hydra's --config-dir, --config-name and --config-path."""

    config_dir: str | None = None
    config_name: str | None = None
    config_path: str | None = None

    def loader(self) -> ConfigLoaderImpl:
        for folder in (self.config_dir, self.config_path):
            if folder and not Path(folder).is_dir():
                raise UserError(f"There is no config folder {folder}.")
        path = create_config_search_path(str(Path(self.config_path or CONFIGS).absolute()))
        if self.config_dir:
            path.prepend("command-line", f"file://{Path(self.config_dir).absolute()}", SearchPathQuery("schema"))
        return ConfigLoaderImpl(path)

    def choices(self, group: str) -> list[str]:
        return self.loader().get_group_options(group)

    def spelled(self, override: str) -> str:
        """A tidy override, in which a group's choices have the case of their files."""
        key, equals, value = tidy(override).partition("=")
        if override_key(key) in GROUPS and not value.startswith("{"):
            names = self.choices(override_key(key))
            cased = {name.lower(): name for name in names} | {name: name for name in names}
            value = re.sub(r"[\w.-]+", lambda word: cased.get(word[0]) or cased.get(word[0].lower(), word[0]), value)
        return f"{key}{equals}{value}"

    def listing(self, command: str, overrides: Sequence[str]) -> Listing:
        name, loader, parsed = self.config_name or command, self.loader(), list(map(parse, overrides))
        for override in parsed:
            names_choices = override.is_delete() or isinstance(override.value(), str | list | dict)
            if override.key_or_group in GROUPS and not names_choices:
                choices = ", ".join(self.choices(override.key_or_group))
                raise UserError(f"Unknown {str(override.input_line).replace('=', ' ')}. Choose from: {choices}.")
        repository = CachingConfigRepository(loader.repository)
        with _hydra_1_3():
            loader._process_config_searchpath(name, parsed, repository)
            defaults = create_defaults_list(repository, name, parsed, prepend_hydra=True, skip_missing=False)
            chosen = set(defaults.overrides.override_choices)
            chosen |= {default.group for default in defaults.overrides.append_group_defaults if default.group}
            files = [
                file
                for default in defaults.defaults
                if (path := default.config_path or "") and not path.startswith("hydra/")
                if (file := _read(repository, path, default.package, _group_choosing(path, default.parent)))
            ]
            files = _with_variants(repository, files)
        for file in files if self.config_dir else ():
            theirs = Path(self.config_dir or "", f"{file.name}.yaml")
            if (
                file.is_ours
                and file.chosen_as in chosen
                and theirs.exists()
                and not CONFIGS.samefile(theirs.parents[1])
            ):
                raise UserError(f"{theirs} has the name of one of fun's own configs, which hides it. Rename it.")
        return Listing(files, [each for each in defaults.config_overrides if not each.is_hydra_override()], chosen)


@contextmanager
def _hydra_1_3() -> Iterator[None]:
    base = version.VersionBase.instance()
    theirs = base.version_base
    version.setbase("1.3")
    try:
        yield
    finally:
        base.version_base = theirs


def _group_choosing(path: str, parent: str | None) -> str | None:
    group = path.rpartition("/")[0]
    return group if group in GROUPS and not (parent or "").startswith(f"{group}/") else None


def _read(repository: CachingConfigRepository, name: str, package: str | None, group: str | None) -> File | None:
    if (loaded := repository.load_config(name)) is None:
        return None
    if not isinstance(content := OmegaConf.to_container(loaded.config), dict):
        raise UserError(f"The config {name}.yaml should hold settings, as key: value.")
    settings = OmegaConf.create()
    kept = {key: value for key, value in content.items() if key not in ("defaults", "hydra")}
    if package:
        OmegaConf.update(settings, package, kept)
    else:
        settings.merge_with(kept)
    return File(name, loaded.path.removeprefix("file://"), settings, group)


def _with_variants(repository: CachingConfigRepository, files: list[File]) -> list[File]:
    """Adds the files that fit an env or an experiment to an agent, or an experiment to an env.

    A defaults list could name these only for one experiment, and not for a config that includes another.
    """

    def stems(group: str) -> list[str]:
        return [stem for file in files if (stem := file.name.removeprefix(f"{group}/")) != file.name]

    listed = []
    for file in files:
        group, _, stem = file.name.rpartition("/")
        names = []
        if group == "env":
            names += [f"by_agent_and_env/{agent}_{stem}" for agent in stems("agent")]
        elif group == "experiment":
            names += [f"experiment/by_{by}/{stem}_{other}" for by in ("agent", "env") for other in stems(by)]
        listed += [file, *(variant for name in names if (variant := _read(repository, name, None, None)))]
    return listed
