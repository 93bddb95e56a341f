"""The training loop."""

import math
from functools import partial
from typing import Any, NamedTuple, cast

import torch

from fun.acting.player import Episode
from fun.agents import make_agent
from fun.errors import RunError
from fun.nets.chunked import use_threads
from fun.runs.checkpoints import Checkpoint
from fun.runs.provenance import versions
from fun.system.console import say
from fun.system.hardware import choose_device, choose_dtype, keep_freed_memory
from fun.system.ranks import Ranks
from fun.system.signals import SIGNALS
from fun.training.collector import Collector, Experience
from fun.training.config import TrainConfig
from fun.training.interludes import Monitor, interlude, periods_due
from fun.training.journal import Journal, make_checkpoint
from fun.training.learner import Learner
from fun.training.memory import check_fits
from fun.training.tally import Tally


class Vote(NamedTuple):
    """What the ranks tell each other before each update, so that all of them save and stop at one step."""

    games: list[tuple[int, Episode]] | None  # None if the rollout was given up
    stop: bool
    save: bool


class Trainer:
    def __init__(self, config: TrainConfig, ranks: Ranks, cores: int) -> None:
        """`cores` is the job's share of this host, which the config can overrule."""
        self.config, self.ranks, self.steps = config, ranks, 0
        envs = ranks.share_of(config.env.num_envs)
        device = choose_device(config.device, ranks.local_rank)
        spaces = config.env.spaces()
        dtype = choose_dtype(config.precision, device, spaces.has_image)
        check_fits(config, spaces, dtype, device, len(envs), ranks.local_count)
        groups = 1 if ranks.owns_a_group else config.env.groups
        threads = max(1, (config.threads or cores) // ranks.local_count)
        graphs = config.cuda_graphs and device.type == "cuda"
        use_threads(threads)
        keep_freed_memory()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            self.agent = make_agent(config.agent, spaces).to(device)
        self.learner = Learner(self.agent, config, dtype, ranks, graphs)
        self.collector = Collector(self.agent, config, envs, groups, threads, graphs)
        self.setup = {
            "spaces": spaces.describe(),
            "parameters": self.learner.weights.numel(),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            "precision": str(dtype).removeprefix("torch."),
            "cuda_graphs": graphs,
            "threads": threads,
            "ranks": ranks.count,
            "versions": versions(),
        }

    def first_checkpoint(self) -> Checkpoint:
        """The state of a new run at step 0."""
        if self.config.agent.normalise_observations:
            self.collector.reset(step=0)
            self.learner.calibrate(self.collector.random_observations())
        return make_checkpoint(self.config, self.setup, Tally(), self.learner.state_dict(), games=None)

    def load(self, checkpoint: Checkpoint) -> None:
        self.steps, games = checkpoint["steps"], checkpoint["games"]
        self.learner.load_state_dict(checkpoint["learner"])
        self.collector.reset(self.steps)
        restorable = games is not None and len(games) == self.ranks.count
        if restorable and not (restorable := self.collector.restore(games[self.ranks.rank])):
            self.collector.reset(self.steps)
        if self.steps and self.ranks.leads:
            say(f"Going on from step {self.steps:,}{'' if restorable else ', with new games'}.")

    def run(self, journal: Journal | None, monitor: Monitor | None = None) -> dict[str, Any]:
        """Trains until the last step or a signal, and returns the summary. Only the leader has a journal."""
        while True:
            experience = self._collect()
            save = SIGNALS.take_save_request() or (journal is not None and journal.save_is_due())
            votes = self.ranks.gather(Vote(experience and experience.episodes, bool(SIGNALS.stop_signal), save))
            if experience is None or any(rank.games is None for rank in votes):
                return self._save(journal, with_games=False)
            metrics = self._learn(experience)
            if journal:
                journal.add_update(
                    metrics, sorted((e for rank in votes for e in rank.games or []), key=lambda e: (e[0], e[1].env))
                )
            if monitor and (due := periods_due(self.config, self.steps)):
                interlude(self.ranks, partial(monitor, self.agent, cast(Journal, journal), due))
            if self.steps >= self.config.steps or any(rank.stop for rank in votes):
                return self._save(journal)
            if any(rank.save for rank in votes):
                self._save(journal)

    def _collect(self) -> Experience | None:
        try:
            return self.collector.collect(self.steps, give_up=lambda: self.ranks.any_gave_up(SIGNALS.overdue()))
        except RunError:
            if SIGNALS.stop_signal:  # the signal reached the envs' processes too
                return None
            raise

    def _learn(self, experience: Experience) -> dict[str, float]:
        tensors = self.learner.update(experience.rollout, experience.past_return, self.steps / self.config.steps)
        metrics = dict(zip(tensors, torch.stack(list(tensors.values())).tolist(), strict=True))
        self.steps += self.config.batch_steps
        # The gradient is the same on every rank, so all of them end here together.
        if not math.isfinite(metrics["gradient_norm/total"]):
            raise RunError(
                f"The loss or its gradient turned NaN or infinite at step {self.steps:,}. The last checkpoint is "
                "whole. Look for a NaN in the env's observations and rewards, or lower lr."
            )
        return metrics

    def _save(self, journal: Journal | None, with_games: bool = True) -> dict[str, Any]:
        games = self.ranks.gather(self.collector.snapshot() if with_games else None)

        def write() -> dict[str, Any]:
            assert journal
            return journal.save(self.learner.state_dict(), None if None in games else games)

        return self.ranks.from_leader(write)
