"""One process's agent, envs and learner."""

import math
from contextlib import suppress

import torch

from fun.agents import make_agent
from fun.errors import RunError
from fun.nets.chunked import use_threads
from fun.runs.checkpoints import Checkpoint, can_hold
from fun.runs.provenance import versions
from fun.system.console import say
from fun.system.hardware import choose_device, choose_dtype, keep_freed_memory
from fun.system.ranks import Ranks
from fun.system.signals import SIGNALS
from fun.training.collector import Collector, Experience
from fun.training.config import TrainConfig
from fun.training.learner import Learner
from fun.training.memory import check_fits
from fun.training.shares import share_of


class Trainer:
    def __init__(self, config: TrainConfig, ranks: Ranks, cores: int) -> None:
        """`cores` is the job's share of this host, which the config can overrule."""
        self.config, self.ranks, self.steps = config, ranks, 0
        self.envs = share_of(config, ranks)
        ranks.weight = len(self.envs) * ranks.count / config.env.num_envs
        device = choose_device(config.device, ranks.local_rank)
        spaces = config.env.spaces()
        dtype = choose_dtype(config.precision, device, spaces.has_image)
        check_fits(config, spaces, dtype, device, len(self.envs), ranks.local_count, ranks.leads)
        self.turns = 1 if ranks.owns_a_group else config.env.groups
        self.threads = max(1, (config.threads or cores) // ranks.local_count)
        self.graphs = config.cuda_graphs and device.type == "cuda"
        use_threads(self.threads)
        keep_freed_memory()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(config.seed)
            self.agent = make_agent(config.agent, spaces).to(device)
        self.learner = Learner(self.agent, config, dtype, ranks, self.graphs)
        self.setup = {
            "spaces": spaces.describe(),
            "parameters": self.learner.weights.numel(),
            "device": torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
            "precision": str(dtype).removeprefix("torch."),
            "cuda_graphs": self.graphs,
            "threads": self.threads,
            "ranks": ranks.count,
            "versions": versions(),
        }
        self.collector = self._make_collector()

    def _make_collector(self) -> Collector:
        return Collector(self.agent, self.config, self.envs, self.turns, self.threads, self.graphs)

    def first_checkpoint(self) -> Checkpoint:
        """The state of a new run at step 0."""
        if self.config.agent.normalise_observations:
            self.collector.reset(step=0)
            self.learner.calibrate(self.collector.random_observations())
        return self.state(with_episodes=False)

    def state(self, with_episodes: bool) -> Checkpoint:
        """Every rank calls this. "games" has each one's episodes in progress, or is None if they cannot be saved."""
        if not all(weight.isfinite().all() for weight in self.agent.parameters()):
            raise self._diverged("The weights")
        snapshot, memory = None, self.learner.memory
        if with_episodes:
            with suppress(RunError):  # the weights matter more, and the next rollout will report a broken env
                snapshot = self.collector.snapshot()
        if snapshot and memory:
            snapshot["waiting"] = memory.snapshot()
        snapshots = self.ranks.gather(snapshot if can_hold(snapshot) else None)
        return {
            "steps": self.steps,
            "learner": self.learner.state_dict(),
            "games": None if None in snapshots else snapshots,
            "turns": self.turns,
            **({"memories": self.ranks.gather(memory.state_dict())} if memory else {}),
        }

    def load(self, checkpoint: Checkpoint) -> None:
        self.steps, snapshots = checkpoint["steps"], checkpoint["games"]
        self.learner.load_state_dict(checkpoint["learner"])
        self.collector.reset(self.steps)
        if "turns" not in checkpoint:  # in the first release, the groups of envs that can be saved always took turns
            checkpoint["turns"] = checkpoint["config"]["env"]["groups"]
        turns = checkpoint["turns"]
        restored = snapshots is not None and (len(snapshots), turns) == (self.ranks.count, self.turns)
        if restored and not (restored := self.collector.restore(snapshots[self.ranks.rank])):
            self.collector.reset(self.steps)
        if memory := self.learner.memory:
            memory.load(checkpoint["memories"])
            memory.restore(snapshots[self.ranks.rank]["waiting"] if restored else [])
        if self.steps and self.ranks.leads:
            say(f"Going on from step {self.steps:,}{'' if restored else ', with new episodes'}.")

    def collect(self) -> Experience | None:
        """None if a signal cut the rollout short. Its episodes' envs are numbered over all processes."""
        experience = self.collector.collect(self.steps, give_up=lambda: self.ranks.any_gave_up(SIGNALS.overdue()))
        if experience is None:
            return None
        episodes = [(t, episode._replace(env=self.envs[episode.env])) for t, episode in experience.episodes]
        return experience._replace(episodes=episodes)

    def learn(self, experience: Experience) -> dict[str, float]:
        tensors = self.learner.update(experience.rollout, experience.past_return, self.steps / self.config.steps)
        metrics = dict(zip(tensors, torch.stack(list(tensors.values())).tolist(), strict=True))
        self.steps += self.config.batch_steps
        # The gradient is the same on every rank, so all of them end here together.
        if not math.isfinite(metrics["gradient_norm/total"]):
            raise self._diverged("The loss or its gradient")
        return metrics

    def restart_envs(self) -> None:
        self.close()
        self.collector = self._make_collector()
        self.collector.reset(self.steps)
        if self.learner.memory:
            self.learner.memory.restore([])

    def close(self) -> None:
        with suppress(Exception):  # a broken env may fail here too, which must not hide how the run ended
            self.collector.close()

    def _diverged(self, what: str) -> RunError:
        return RunError(
            f"{what} turned NaN or infinite at step {self.steps:,}. The last checkpoint is whole. "
            "Look for a NaN in the env's observations and rewards, or lower lr."
        )
