"""The jobs of a sweep: which folder each gets, and how it ends."""

import re
import traceback
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from fun.cli.job import run_job
from fun.cli.sweep_record import recorded_keys
from fun.errors import FunError, Interrupted, UserError
from fun.settings.compose import config_for
from fun.settings.incidental import INCIDENTAL
from fun.settings.overrides import override_key, tidy
from fun.settings.request import Request
from fun.settings.trees import by_key
from fun.system.console import say

IDENTITY = ("agent.name", "algorithm.name", "preset", "init_from", "protocol")


@dataclass
class Outcome:
    name: str
    score: float | None = None
    error: str | None = None
    interrupted: bool = False

    def __float__(self) -> float:
        """What a study optimises."""
        assert self.score is not None
        return self.score


@dataclass
class Jobs:
    """What Hydra calls for each job. Launchers pickle it into other processes."""

    request: Request
    swept: tuple[str, ...]
    parallel_jobs: int
    worst_score: float | None  # None unless the jobs are a study's trials
    folder: Path = Path()
    earlier: dict[str, dict[str, Any]] = field(default_factory=dict)  # the settings of the runs there, by their folder
    once_given: set[str] = field(default_factory=set)  # the keys that earlier sweeps are known to have set
    first_trial: int = 0

    @classmethod
    def found_in(cls, folder: Path | None, request: Request, *fields: Any) -> Self:
        jobs = cls(replace(request, overrides=()), *fields)
        if folder and folder.is_dir() and request.command == "train":
            from fun.training.resolve import stored_settings
            from fun.training.resume import stored_config

            jobs.folder = folder
            trials = [path.name.removeprefix("trial=").partition(",")[0] for path in folder.glob("trial=*")]
            jobs.first_trial = max((int(number) + 1 for number in trials if number.isdigit()), default=0)
            for path in sorted(folder.iterdir()) if jobs.worst_score is None else ():
                with suppress(UserError):  # a job that is given this folder says what is wrong with it
                    if stored := stored_settings(str(path)):
                        jobs.earlier[path.name] = _comparable(stored_config(stored, path))
            in_names = {key for name in jobs.earlier for key in re.findall(r"([\w.]+)=", name)}
            jobs.once_given = in_names | recorded_keys(folder)
        return jobs

    def check(self, overrides: Sequence[str], untyped: Collection[str]) -> None:
        """Raises what the job would about its settings. `untyped` has the keys that come from the sweep's folder."""
        if self.request.command != "train":
            config_for(self._asking(overrides))
            return
        from fun.training.resolve import resolve, stored_settings
        from fun.training.resume import LISTENERS, refuse_destinations

        if (name := self._name(overrides, 0)) in self.earlier:
            request = self._asking(overrides, name)
            settings = resolve(request, stored_settings(request.run_dir)).model_dump()
        else:
            settings = resolve(self._asking(overrides), None).model_dump()
        refuse_destinations({key: settings[key] for key in LISTENERS if key in untyped}, self.folder)

    def __call__(self, _: DictConfig) -> Outcome:
        overrides = [str(word) for word in OmegaConf.to_container(HydraConfig.get().overrides.task)]  # type: ignore[union-attr]
        outcome = Outcome(" ".join(self._swept(overrides)) or "job", self.worst_score)
        try:
            name = self._name(overrides, HydraConfig.get().job.num)
            score = run_job(self._asking(overrides, name), self.parallel_jobs).get("return_mean")
            return outcome if score is None else replace(outcome, score=score)
        except Interrupted:
            if self.worst_score is not None:
                raise  # which ends the study, and gives the trial no score
            return replace(outcome, interrupted=True)
        except Exception as error:
            is_foreseen = isinstance(error, FunError)
            say(f"fun: {outcome.name} failed: {error if is_foreseen else traceback.format_exc()}")
            return replace(outcome, error=str(error) if is_foreseen else repr(error))

    def _asking(self, overrides: Sequence[str], name: str | None = None) -> Request:
        folder = [tidy(f"run_dir={self.folder / name}")] if name else []
        return replace(self.request, overrides=[*overrides, *folder])

    def _swept(self, overrides: Sequence[str]) -> list[str]:
        return sorted(word.lstrip("+") for word in overrides if override_key(word) in self.swept)

    def _name(self, overrides: Sequence[str], number: int) -> str:
        """Made of the swept values, unless an earlier sweep, over other keys, has given the job another."""
        values = self._swept(overrides)
        if self.worst_score is not None:
            values.insert(0, f"trial={self.first_trial + number}")
        name = quote(",".join(values), safe="=,") or "job"
        return (self._earlier_job(overrides, name) if self.earlier else None) or name

    def _earlier_job(self, overrides: Sequence[str], own_name: str) -> str | None:
        from fun.training.resolve import resolve

        request = self._asking(overrides)
        try:
            wanted = _comparable(resolve(request, None))
        except UserError:
            return None  # it may yet go on in its own folder, as when its init_from is gone
        # A setting that no one has given can differ only as its default has changed, and the run keeps the old one.
        given = {*self.once_given, *by_key(request.composed.given), *IDENTITY} - INCIDENTAL | set(self.swept)
        differences = {
            name: {key for key in held.keys() | wanted.keys() if held.get(key) != wanted.get(key)}
            for name, held in self.earlier.items()
        }
        same = [name for name, keys in differences.items() if not keys & given]
        return min(same, key=lambda name: (name != own_name, len(differences[name])), default=None)


def _comparable(config: Any) -> dict[str, Any]:
    return by_key(config.model_dump()) | {"protocol": config.env.protocol()}
