"""Gathers rollouts from groups of envs that take turns."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from optree import tree_leaves, tree_map
from torch import Tensor

from fun.acting.player import Ending, Episode, Player, blaming_the_env
from fun.agents.base import Agent
from fun.agents.experience import Inputs, Rollout
from fun.envs.source import env_seeds
from fun.envs.spaces import Observation, mask_of, without_mask
from fun.objectives.batches import join_envs
from fun.objectives.stages import count_rewards, stage_of
from fun.system.hardware import upload
from fun.training.config import TrainConfig
from fun.training.holds import Holds

CALIBRATION_STEPS = 3200  # over all envs
CALIBRATION_SAMPLES = 256


class Experience(NamedTuple):
    rollout: Rollout
    past_return: Tensor  # the discounted sum of the rewards so far, whose deviation scales them
    episodes: list[tuple[int, Episode]]  # each with the step of the rollout at which it ended


def _store(t: int, columns: slice, observation: Tensor, table: Tensor) -> Tensor:
    place = table[t : t + 1, columns]
    if observation.is_contiguous():
        return place.copy_(observation)
    # Atari's frames lie one behind the other. Interleaving whole frames is twice as fast as torch's general copy.
    return torch.stack(observation.unbind(-1), -1, out=place)


class Collector:
    """While the network acts for one group, the others are emulated. All finish before the weights change."""

    def __init__(self, agent: Agent, config: TrainConfig, envs: range, groups: int, threads: int, graphs: bool) -> None:
        self.agent, self.config, self.envs, self.device = agent, config, envs, agent.device
        members = np.array_split(np.arange(len(envs)), min(groups, len(envs)))
        self.columns = [slice(int(group[0]), int(group[-1]) + 1) for group in members]
        # One core is the network's, and with several groups all the others can serve any one of them.
        env_threads = max(1, threads - (len(members) > 1))
        with blaming_the_env():
            self.players = [
                Player(agent, config.env.make(len(group), env_threads), len(group), config.env.clip_rewards, graphs)
                for group in members
            ]
        self.generator = torch.Generator(self.device)
        self.past_return = np.zeros(len(envs), np.float32)
        self.seen = agent.novelty.nothing_seen(len(envs)) if agent.novelty else None
        self.has_stages = bool(agent.novelty or config.imitation.weight)
        self.rewards_so_far = np.zeros(len(envs), np.int64)
        self.holds = Holds(agent.head, len(envs), config.hold_chance, self.device) if config.hold_chance else None
        shape = (config.rollout + 1, len(envs))
        self.observations = tree_map(
            lambda part: torch.empty(*shape, *part.shape, dtype=getattr(torch, part.dtype.name), device=self.device),
            agent.spaces.parts,
        )

    def reset(self, step: int) -> None:
        """Starts new episodes, which depend on the seed and on `step`, so that a resumed run repeats none."""
        for player, columns in zip(self.players, self.columns, strict=True):
            player.reset(env_seeds([self.config.seed, step], self.envs[columns]))
        self.past_return[:] = 0
        self.rewards_so_far[:] = 0
        if self.holds:
            self.holds.steps_left.zero_()

    def random_observations(self) -> Observation:
        """A sample of what random play sees. The episodes need a `reset` before and after."""
        random = np.random.default_rng([self.config.seed, self.envs.start])
        steps = -(-CALIBRATION_STEPS // self.config.env.num_envs)
        seen = []
        with blaming_the_env():
            for remaining in reversed(range(steps)):
                for player in self.players:
                    player.envs.send(self.agent.head.at_random(player.count, mask_of(player.observation), random))
                for player in self.players:
                    player.observation = player.envs.receive().observation
                if remaining % (CALIBRATION_STEPS // CALIBRATION_SAMPLES) == 0:
                    seen += [player.observation for player in self.players]
        return tree_map(lambda *parts: upload(np.concatenate(parts)[-CALIBRATION_SAMPLES:], self.device), *seen)

    def collect(self, step: int, give_up: Callable[[], bool] = lambda: False) -> Experience | None:
        """The rollout that follows `step` steps, valid until the next call. None if `give_up` said so."""
        length, count = self.config.rollout, len(self.envs)
        # Seeded anew for each rollout, there is no generator state to carry between devices.
        seed = np.random.SeedSequence([self.config.seed, step, self.envs.start]).generate_state(1, np.uint64)
        self.generator.manual_seed(int(seed[0]))
        noise = self.agent.draw_noise(length + 1, count, self.generator)
        action_noise = self.agent.head.draw_noise((length, count), self.generator)
        held = self.holds.apply(action_noise, self.generator) if self.holds else None
        state = join_envs([player.state for player in self.players])
        # Row t holds what step t − 1 brought.
        age = np.zeros((length + 1, count), np.int64)
        action = np.stack([self.agent.head.blank(count)] * (length + 1))
        reward = np.zeros((length + 1, count), np.float32)
        ended, died = np.zeros((2, length + 1, count), bool)
        episodes, endings = [], []

        for t in range(length + 1):
            if give_up():
                return None
            for player, columns in zip(self.players, self.columns, strict=True):
                step_noise = noise[t : t + 1, columns]
                if t > 0:
                    result, finished, ending = player.observe(step_noise)
                    ended[t, columns], died[t, columns] = result.ended, result.terminated | result.life_lost
                    episodes += [(t, episode._replace(env=episode.env + columns.start)) for episode in finished]
                    if ending:
                        endings.append((t - 1, ending._replace(envs=ending.envs + columns.start)))
                age[t, columns], action[t, columns], reward[t, columns] = player.age, player.action, player.reward
                inputs = player.inputs(player.observation, step_noise)
                stored = tree_map(partial(_store, t, columns), inputs.observation, self.observations)
                if t < length:
                    outputs = player.act(inputs._replace(observation=stored), action_noise[t, columns])

        past_return = self._past_returns(reward[1:], (ended | died)[1:])
        inputs = Inputs._make([self.observations, *(upload(a, self.device) for a in (age, action, reward)), noise])
        rollout = Rollout(
            state,
            inputs,
            action=inputs.previous_action[1:],
            reward=inputs.previous_reward[1:],
            ended=upload(ended[1:], self.device),
            died=upload(died[1:], self.device),
            final=self._final_outputs(endings, like=outputs),
            held=held,
        )
        if self.has_stages:
            rollout = self._with_stages(rollout, reward[1:] > 0, ended[1:])
        return Experience(rollout, upload(past_return, self.device), episodes)

    def _with_stages(self, rollout: Rollout, paid: np.ndarray, ended: np.ndarray) -> Rollout:
        """Adds what depends on how far each episode has got."""
        counts = count_rewards(self.rewards_so_far, paid, ended)
        self.rewards_so_far = counts[-1]
        rollout = rollout._replace(stage=upload(stage_of(counts[:-1] + 1) * paid, self.device))
        if self.agent.novelty is None:
            return rollout
        stage, share = upload(stage_of(counts), self.device), len(self.envs) / self.config.env.num_envs
        observations, over = without_mask(self.observations), rollout.ended | rollout.died
        return rollout._replace(novelty=self.agent.novelty(observations, over, stage, self.seen, share))

    def _past_returns(self, reward: np.ndarray, over: np.ndarray) -> np.ndarray:
        sums = np.empty_like(reward)
        for t in range(len(reward)):
            sums[t] = self.config.agent.discount * self.past_return + reward[t]
            self.past_return = sums[t] * ~over[t]
        return sums

    @torch.no_grad()
    def _final_outputs(self, endings: list[tuple[int, Ending]], like: Any) -> Any:
        """Evaluates all final observations in one pass, whose state is thrown away."""
        final = tree_map(lambda output: output.new_zeros(self.config.rollout, len(self.envs), *output.shape[2:]), like)
        if endings:
            steps = upload(np.concatenate([np.full_like(ending.envs, t) for t, ending in endings]), self.device)
            envs = upload(np.concatenate([ending.envs for _, ending in endings]), self.device)
            outputs, _ = self.agent(*join_envs([(ending.inputs, ending.state) for _, ending in endings]))
            for table, output in zip(tree_leaves(final), tree_leaves(outputs), strict=True):
                table[steps, envs] = output[0]
        return final

    def snapshot(self) -> dict[str, Any] | None:
        with blaming_the_env():
            players = [player.snapshot() for player in self.players]
        if None in players:
            return None
        return {"players": players, **{name: part.to("cpu", copy=True) for name, part in self._carried().items()}}

    def _carried(self) -> dict[str, Tensor]:
        """Views of what the episodes in progress carry from one rollout to the next, beside the players."""
        carried = {"past_return": torch.from_numpy(self.past_return)}
        if self.has_stages:
            carried["rewards_so_far"] = torch.from_numpy(self.rewards_so_far)
        if self.seen is not None:
            carried["seen"] = self.seen
        if self.holds:
            carried |= {"held_steps": self.holds.steps_left, "held_noise": self.holds.noise}
        return carried

    def restore(self, snapshot: dict[str, Any]) -> bool:
        """Needs a `reset` before it, and another after it if it fails."""
        for name, part in self._carried().items():
            part.copy_(snapshot[name])
        return all(player.restore(saved) for player, saved in zip(self.players, snapshot["players"], strict=True))

    def close(self) -> None:
        for player in self.players:
            player.envs.close()
