"""One process's memory of past play. A stretch is one env's part of a rollout."""

import io
import zlib
from typing import Any

import numpy as np
import torch
from optree import tree_flatten
from torch import Tensor

from fun.agents import Agent, Replay, Rollout
from fun.agents.experience import Label, Outlook
from fun.objectives.batches import without_last_step
from fun.objectives.imitation import gain
from fun.system.hardware import upload
from fun.system.ranks import Ranks
from fun.training.config import TrainConfig
from fun.training.imitation.hindsight import Hindsight, Pending
from fun.training.imitation.shelves import Shelves

PACKED_TOGETHER = 64  # stretches; a checkpoint never needs a second copy of them all
STALE_AFTER = 2  # times `imitation.memory`: the steps of training over which a stretch's bonus ceases to count


def waiting_rollouts(config: TrainConfig) -> int:
    return -(-config.imitation.lookahead // config.rollout)


def kept_stretches(config: TrainConfig, envs: int) -> int:
    """For a process with this many envs. There is always room for a rollout, and for a replay."""
    return max(config.imitation.memory * envs // config.batch_steps, envs, replayed_stretches(config, envs))


def replayed_stretches(config: TrainConfig, envs: int) -> int:
    return max(1, round(config.imitation.replay_ratio * envs / config.algorithm.minibatches))


class Memory:
    """The stretches lie on the agent's device, and their bookkeeping on the host."""

    def __init__(self, agent: Agent, config: TrainConfig, ranks: Ranks, envs: int) -> None:
        self.device, self.seed, self.ranks, self.draws = agent.device, config.seed, ranks, 0
        self.hindsight, self.shelves = Hindsight(waiting_rollouts(config)), Shelves(kept_stretches(config, envs))
        # Each is [stretches, T, …]. The last two have the returns, in the env's unit, and the dates.
        self.tables: list[Tensor] = []
        self.rollouts, self.stale_after = 0, STALE_AFTER * config.imitation.memory / config.batch_steps
        self.replayed = replayed_stretches(config, envs)
        # A replay does not explore, so that what exploration found becomes the agent's own play.
        self.calm = agent.draw_noise(config.rollout, self.replayed, torch.Generator(self.device), explore=False)

    def add(self, rollout: Rollout, outlooks: dict[Label, Outlook], factor: Tensor, offset: Tensor) -> None:
        """The task's rewards have been multiplied by `factor`, and its values lowered by `offset`."""
        assert rollout.stage is not None
        inputs, self.labels = without_last_step(rollout.inputs), sorted(outlooks)
        played, self.structure = tree_flatten([rollout.state, inputs._replace(noise=None), rollout.action])
        is_task, acts = upload(np.array([[label.is_task, not label.level] for label in self.labels]), self.device).T
        self.factor, self.offset = torch.where(is_task, factor, 1), offset * is_task
        outlook = torch.stack([torch.stack(outlooks[label], -1) for label in self.labels], -2)
        # The next rollout overwrites this one.
        ended, died, stage, *played = map(torch.clone, [rollout.ended, rollout.died, rollout.stage, *played])
        self.rollouts += 1
        if judged := self.hindsight.add(Pending(played, outlook, ended, died, stage)):
            gains = gain(((judged.returns - judged.values) * acts).sum(-1)).mean(0)
            good, returns = gains.nonzero()[:, 0], (judged.returns + self.offset) / self.factor
            stretches = [part.transpose(0, 1).index_select(0, good) for part in [*judged.played, returns]]
            self._keep(judged.stage[good], gains[good], [*stretches, torch.full_like(good, self.rollouts)[:, None]])

    def _keep(self, shelf: Tensor, priority: Tensor, stretches: list[Tensor]) -> None:
        size = len(self.shelves.shelf)
        self.tables = self.tables or [part.new_empty(size, *part.shape[1:], device=self.device) for part in stretches]
        slots = upload(self.shelves.place(shelf.cpu().numpy()[-size:], priority.cpu().numpy()[-size:]), self.device)
        for table, part in zip(self.tables, stretches, strict=True):
            table.index_copy_(0, slots, part[-size:].to(self.device))

    def draw(self) -> Replay | None:
        """None while the memory is too empty. Call `rejudge` with its gains."""
        self.draws += 1
        self.drawn = self.shelves.draw(self.replayed, np.random.default_rng([self.seed, self.ranks.rank, self.draws]))
        if self.drawn is None:
            return None
        slots = upload(self.drawn, self.device)
        *played, returns, date = (table.index_select(0, slots).transpose(0, 1).contiguous() for table in self.tables)
        state, inputs, action = self.structure.unflatten(played)
        by_label = dict(zip(self.labels, (returns * self.factor - self.offset).unbind(-1), strict=True))
        freshness = (1 - (self.rollouts - date[0]) / self.stale_after).clamp_min(0)
        return Replay(state, inputs._replace(noise=self.calm), action, by_label, freshness)

    def rejudge(self, gains: Tensor) -> None:
        self.shelves.priority[self.drawn] = gains.mean(0).cpu().numpy()

    def state_dict(self) -> dict[str, Any]:
        """The stretches that are kept. Those that still wait belong to the episodes in progress: see `snapshot`."""
        slots, packs = self.shelves.oldest_first(), []
        for start in range(0, len(slots), PACKED_TOGETHER):
            some = slots[start : start + PACKED_TOGETHER]
            notes = [torch.from_numpy(column[some]) for column in (self.shelves.shelf, self.shelves.priority)]
            packs.append(_packed([*notes, *(table[upload(some, self.device)] for table in self.tables)]))
        return {"draws": self.draws, "rollouts": self.rollouts, "packs": packs}

    def load(self, states: list[dict[str, Any]]) -> None:
        """From every process's `state_dict`. If their number has changed, the stretches are dealt out anew."""
        rank, count = self.ranks.rank, self.ranks.count
        sources, own = ([states[rank]], slice(None)) if len(states) == count else (states, slice(rank, None, count))
        self.draws, self.rollouts = sources[0]["draws"], sources[0]["rollouts"]
        for state in sources:
            for pack in state["packs"]:
                shelf, priority, *stretches = (part[own] for part in _unpacked(pack, "cpu"))
                self._keep(shelf, priority, stretches)

    def snapshot(self) -> list[Tensor]:
        return [_packed(list(pending)) for pending in self.hindsight.pending]

    def restore(self, snapshot: list[Tensor]) -> None:
        self.hindsight.pending.clear()
        self.hindsight.pending.extend(Pending(*_unpacked(pack, self.device)) for pack in snapshot)


def _packed(tensors: list[Any]) -> Tensor:
    torch.save(tensors, buffer := io.BytesIO())
    return torch.frombuffer(bytearray(zlib.compress(buffer.getbuffer(), 1)), dtype=torch.uint8)


def _unpacked(pack: Tensor, device: torch.device | str) -> list[Any]:
    return torch.load(io.BytesIO(zlib.decompress(pack.numpy().data)), map_location=device, weights_only=True)
