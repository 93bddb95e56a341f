"""Runs a sweep or an Optuna study through Hydra: checks it, finds its folder, and sums up its jobs."""

import io
import re
import shlex
from contextlib import nullcontext, redirect_stderr
from dataclasses import replace
from itertools import islice, product
from math import inf, isinf, prod
from pathlib import Path
from typing import Any

import yaml
from hydra import version
from hydra._internal.hydra import Hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from fun.cli.launchers import Launcher
from fun.cli.sweep_jobs import Jobs, Outcome
from fun.cli.sweep_record import earlier_overrides, write_record
from fun.errors import Interrupted, RunError, UserError
from fun.runs.folder import make_folder
from fun.runs.stored import CONFIG
from fun.settings.compose import import_given
from fun.settings.imports import opening
from fun.settings.mistakes import explaining_mistakes
from fun.settings.overrides import override_key, tidy
from fun.settings.request import Request
from fun.settings.schema import flattened
from fun.system.console import report

MOST_JOBS = 10_000
ALL_CHECKED = 32  # in a sweep of more jobs, each value is checked once, and not each combination


def sweep(request: Request) -> None:
    version.setbase("1.3")
    with explaining_mistakes(request.command):
        plan = Plan(request)
        if "run_dir" not in plan.first.composed.defaults:
            raise UserError(f"fun {request.command} has no sweeps.")
        if "run_dir" in plan.swept:
            raise UserError("A sweep has one run_dir, in which each job gets a folder.")
        import_given(plan.first.composed.given)
        named = Path(plan.first.run_dir).expanduser() if plan.first.run_dir else None
        if named and (named / CONFIG).exists():
            raise UserError(f"{named} holds a single run. A sweep needs a run_dir of its own.")
        earlier = earlier_overrides(named, request, plan.swept) if named and request.command == "train" else []
        if earlier:
            plan = Plan(replace(request, overrides=[*earlier, *request.overrides]))
        launcher = Launcher(plan.hydra_config.launcher, plan.at_once, request.command)
        jobs = Jobs.found_in(named, plan.request, tuple(plan.swept), launcher.parallel_jobs, plan.worst_score)
        # What the jobs have to say about their settings, they say when they start.
        with opening(named) if named and earlier else nullcontext(), redirect_stderr(io.StringIO()):
            for overrides in plan.samples():
                jobs.check(overrides, untyped={override_key(word) for word in earlier})
        jobs.folder = make_folder(plan.first.run_dir, "sweep")
        overrides = plan.overrides_for_hydra(jobs.folder)
        if plan.is_study:
            write_record(jobs.folder, overrides)
        with launcher.passing_on_signals():
            returns = plan.hydra.multirun(plan.config_name, jobs, [*overrides, *launcher.overrides(overrides)])
    if plan.is_study:
        _report_best(jobs)
    else:
        _sum_up([job.return_value for batch in returns for job in batch], jobs.folder)


class Plan:
    """What is swept and what is fixed, by the overrides and by `hydra.sweeper.params` in the user's files."""

    def __init__(self, request: Request) -> None:
        self.request, self.config_name = request, request.search.config_name or request.command
        self.hydra = Hydra(request.command, loader := request.search.loader())
        parser = OverridesParser.create(loader)
        self._typed = parser.parse_overrides([request.search.spelled(word) for word in request.overrides])
        selecting = [
            str(o.input_line)
            for o in self._typed
            if o.is_hydra_override() or (loader.repository.group_exists(o.key_or_group) and not o.is_sweep_override())
        ]
        self._config = loader.load_configuration(self.config_name, selecting, RunMode.MULTIRUN)
        self.hydra_config: DictConfig = self._config.hydra
        self.is_study = "optuna" in self.hydra_config.sweeper._target_
        params = [f"{key}={value}" for key, value in (self.hydra_config.sweeper.get("params") or {}).items()]
        task = {o.key_or_group: o for o in [*parser.parse_overrides(params), *self._typed] if not o.is_hydra_override()}
        self.swept = {key: self._values(o) for key, o in task.items() if o.is_sweep_override()}
        self._fixed = [str(o.input_line) for o in task.values() if not o.is_sweep_override()]
        self._count = prod(map(len, self.swept.values()))
        if self._count > MOST_JOBS and not self.is_study:
            raise UserError(f"The sweep has {self._count:,} jobs, and the limit is {MOST_JOBS:,}.")
        self.first = replace(request, overrides=[*self._fixed, *(values[0] for values in self.swept.values())])

    def _values(self, override: Override) -> list[str]:
        span: Any = override.value()
        if override.is_interval_sweep():
            if not self.is_study:
                raise UserError(f"{override.input_line} needs a sweeper that draws values: add hydra/sweeper=optuna.")
            margin = (span.end - span.start) * 1e-9 if isinstance(span.start, float) else 0  # the ends are never drawn
            values: list[Any] = [span.start + margin, span.end - margin]
        elif not (values := list(islice(override.sweep_string_iterator(), MOST_JOBS + 1))):
            raise UserError(f"{override.input_line} has no values.")
        return [f"{override.get_key_element()}={value}" for value in values]

    @property
    def at_once(self) -> int:
        """How many jobs the sweeper hands to the launcher together."""
        return self.hydra_config.sweeper.n_jobs if self.is_study else self._count

    @property
    def worst_score(self) -> float | None:
        """What a trial that fails tells the study, so that it keeps away from such settings."""
        return (-inf if self._direction() == "maximize" else inf) if self.is_study else None

    def _direction(self) -> str:
        typed = [str(o.value()) for o in self._typed if o.key_or_group == "hydra.sweeper.direction"]
        return typed[-1] if typed else "maximize"

    def samples(self) -> list[list[str]]:
        """The overrides of enough jobs to find a mistake in any."""
        if self._count <= ALL_CHECKED:
            return [[*self._fixed, *values] for values in product(*self.swept.values())]
        first = {key: values[0] for key, values in self.swept.items()}
        return [
            [*self._fixed, *(first | {key: value}).values()]
            for key, values in self.swept.items()
            for value in _extremes(values)
        ]

    def overrides_for_hydra(self, folder: Path) -> list[str]:
        """Hydra composes each job too, and must not refuse a setting that only a class or a stored run has."""
        known = flattened(OmegaConf.to_container(self._config))  # type: ignore[arg-type]
        groups = self.hydra.config_loader.list_groups("")
        overrides = {}  # by key, as Optuna would let a fixed value beat a later sweep
        for override in self._typed:
            key, line = override.key_or_group, str(override.input_line)
            if key == "run_dir":
                continue
            if not (override.is_hydra_override() or override.is_delete() or key.split("/")[0] in groups):
                is_safe = key in known and not any(key.startswith(f"{group}.") for group in self.swept)
                line = f"{'' if is_safe else '++'}{line.lstrip('+')}"
            overrides[line if line.startswith("+") and key in groups else key] = line
        direction = [f"hydra.sweeper.direction={self._direction()}"] * self.is_study
        return [*overrides.values(), *direction, tidy(f"run_dir={folder}"), "hydra.mode=MULTIRUN"]


def _extremes(overrides: list[str]) -> list[str]:
    """Of a long list of whole numbers, the least and the greatest stand for all."""
    numbers = {int(value): word for word in overrides if re.fullmatch(r"-?\d+", value := word.partition("=")[2])}
    if len(numbers) < len(overrides) or len(numbers) <= ALL_CHECKED:
        return overrides
    return [numbers[min(numbers)], numbers[max(numbers)]]


def _sum_up(outcomes: list[Outcome], folder: Path) -> None:
    if any(outcome.interrupted for outcome in outcomes):
        again = shlex.join(["fun", "train", "-m", f"run_dir={folder}"])
        raise Interrupted(f"The sweep was stopped, and its running jobs are saved. To go on: {again}")
    if failed := [outcome for outcome in outcomes if outcome.error]:
        lines = "".join(f"\n  {outcome.name}: {outcome.error}" for outcome in failed)
        raise RunError(f"{len(failed)} of {len(outcomes)} jobs failed:{lines}")


def _report_best(jobs: Jobs) -> None:
    results = yaml.safe_load((jobs.folder / "optimization_results.yaml").read_text())
    if isinf(results["best_value"]):
        raise RunError(f"No trial in {jobs.folder} has a score: each failed, or ended before its envs' first episodes.")
    best = {key.lstrip("+"): value for key, value in results["best_params"].items()}
    report({"run_dir": str(jobs.folder), "best": best, "return_mean": results["best_value"]})
