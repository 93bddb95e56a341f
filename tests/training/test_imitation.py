import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fun.agents import Replay
from fun.agents.experience import Label, Outlook
from fun.objectives.batches import select_envs, without_last_step
from fun.objectives.stages import count_rewards, stage_of
from fun.system.ranks import Ranks
from fun.training.imitation.hindsight import Hindsight, Pending
from fun.training.imitation.memory import STALE_AFTER, Memory
from fun.training.imitation.shelves import UNPAID_ROOM, Shelves
from tests.agents.batches import agent_and_inputs
from tests.cued import cued
from tests.support import TINY, assert_identical, games, newest, run, trainer_of

IMITATING = [*TINY, "experiment=explore", "imitation.lookahead=12", "imitation.memory=120", "hold_chance=0.01"]


def test_each_early_reward_opens_a_stage_and_an_episode_starts_at_none():
    paid, ended = np.array([[1, 0, 1, 1, 0, 1], [0, 0, 0, 1, 0, 0]], bool)[..., None]
    assert count_rewards(np.array([2]), paid, ended).ravel().tolist() == [2, 3, 3, 4, 0, 0, 1]
    assert stage_of(np.array([0, 1, 2, 3, 4, 5, 6, 10**9])).tolist() == [0, 1, 2, 3, 4, 4, 5, 15]


@given(seed=st.integers(0, 10**6), steps=st.integers(1, 5), rollouts=st.integers(1, 3))
def test_hindsight_against_a_literal_recursion(seed, steps, rollouts):
    torch.manual_seed(seed)
    shape = (steps * (rollouts + 2), 2)
    (reward, value, next_value), (ended, died) = torch.randn(3, *shape), torch.rand(2, *shape) < 0.15
    stage = torch.randint(9, shape) * (reward > 0)
    outlook = torch.stack([reward, 0.9 * ~died, value, next_value], -1).unsqueeze(-2)

    def onwards(t, env, last):
        """The return, and the furthest stage in it."""
        if died[t, env] or ended[t, env] or t == last:
            return reward[t, env] + 0.9 * next_value[t, env] * ~died[t, env], stage[t, env]
        rest, furthest = onwards(t + 1, env, last)
        return reward[t, env] + 0.9 * rest, max(furthest, stage[t, env])

    hindsight, parts = Hindsight(rollouts), zip(*(x.split(steps) for x in (outlook, ended, died, stage)), strict=True)
    results = [hindsight.add(Pending([index], *part)) for index, part in enumerate(parts)]
    assert results[:rollouts] == [None] * rollouts
    for index, judged in enumerate(results[rollouts:]):
        first, last = index * steps, (index + rollouts + 1) * steps - 1
        slow = torch.tensor([[onwards(t, env, last) for env in range(2)] for t in range(first, first + steps)])
        torch.testing.assert_close(judged.returns[..., 0], slow[..., 0])
        assert judged.played == [index] and judged.stage.tolist() == slow[..., 1].amax(0).tolist()
        assert torch.equal(judged.values[..., 0], value[first : first + steps])


def test_common_successes_never_push_out_a_rare_one_and_it_is_drawn_more_often():
    shelves, random = Shelves(42), np.random.default_rng(0)
    assert shelves.draw(1, random) is None
    rare = shelves.place(np.array([2, 2]), np.ones(2))
    for _ in range(300):
        latest = shelves.place(np.array([0, 1]), np.ones(2))
    assert shelves.shelf[rare].tolist() == [2, 2] and shelves.oldest_first()[-2:].tolist() == latest.tolist()
    assert np.bincount(shelves.shelf).tolist() == pytest.approx([10 * UNPAID_ROOM, 10, 2], abs=1)
    assert np.sort(shelves.serial)[2] > 500  # each shelf has its newest
    drawn = np.bincount(np.concatenate([shelves.draw(1, random) for _ in range(3000)]), minlength=42)
    assert drawn[rare].mean() / drawn[shelves.shelf == 0].mean() == pytest.approx(15**0.5, rel=0.2)
    shelves.priority[rare] = 0
    assert np.isin([shelves.draw(1, random) for _ in range(300)], rare).mean() < 0.03


@pytest.mark.parametrize("name", ["fun", "lstm"])
def test_the_loss_and_its_gradient_against_a_literal_loop(name):
    agent, inputs = agent_and_inputs(f"agent={name}", "agent.novelty_weight=1", steps=40, envs=6)
    state, action = agent.initial_state(6), torch.randint(3, (40, 6))
    outputs = agent(inputs, state)[0]
    values, levels = agent.values(outputs), ["worker_", "manager_"] if name == "fun" else [""]
    labels = [
        Label(who + kind, level, kind == "extrinsic")
        for level, who in enumerate(levels)
        for kind in ("extrinsic", "novelty")
    ]
    returns, freshness = {label: torch.randn(40, 6) for label in labels}, torch.linspace(0, 1, 6)
    total, gaining = 0, 0
    for t, env in np.ndindex(40, 6):
        for level in range(len(levels)):
            task, bonus = ((returns[label][t, env], values[label.name][t, env]) for label in labels[2 * level :][:2])
            pairs = [task, (freshness[env] * bonus[0] + (1 - freshness[env]) * bonus[1], bonus[1])]
            if (surplus := sum(earned - value for earned, value in pairs).item()) <= 0:
                continue
            total -= 0.05 * sum((earned - value).clamp(0, 1).item() * value for earned, value in pairs)
            if level == 0:
                gaining += 1
                total -= min(surplus, 1) * outputs.logits[t, env].log_softmax(0)[action[t, env]]
                continue
            manager = outputs.managers[0]
            end = next(u for u in range(t, 40) if u in (t + 10, 39) or inputs.age[u + 1, env] == 0)
            moved = (manager.latent[end, env] - manager.latent[t, env]).detach()
            total -= min(surplus, 1) * torch.cosine_similarity(moved, manager.goal[t, env], 0)
    fast, gains = agent.imitate(Replay(state, inputs, action, returns, freshness))
    assert (gains > 0).sum() == gaining > 64
    torch.testing.assert_close(fast, slow := total / gaining)
    weights = list(agent.parameters())
    torch.testing.assert_close(*(torch.autograd.grad(x, weights, materialize_grads=True) for x in (fast, slow)))


def filled(*settings):
    trainer = trainer_of(*settings)
    for _ in range(12):
        metrics = trainer.learn(trainer.collect())
    return trainer, metrics


def test_a_replay_is_what_was_played_with_the_tasks_returns_in_the_present_scale():
    trainer = trainer_of(*IMITATING, "agent=lstm", "rollout=12", "imitation.replay_ratio=1")
    memory, first, labels = trainer.learner.memory, None, [Label("extrinsic", 0, True), Label("novelty", 0, False)]
    earned = 1 + torch.rand(2, 12, 4)
    # With a discount of 0, each return is its step's reward.
    outlooks = {label: Outlook(reward, *torch.zeros(3, 12, 4)) for label, reward in zip(labels, earned, strict=True)}
    for step, factor, offset in [(0, 5.0, 0.3), (1, 5.0, 0.3), (2, 2.0, -1.0)]:
        rollout = trainer.collector.collect(step).rollout
        first = first or copy.deepcopy(rollout)
        nothing = {label: Outlook(*torch.zeros(4, 12, 4)) for label in labels}
        memory.add(rollout, nothing if step else outlooks, torch.tensor(factor), torch.tensor(offset))
    replay, played = memory.draw(), select_envs(first, torch.from_numpy(memory.drawn))
    assert_identical([replay.state, replay.action], [played.state, played.action])
    assert_identical(replay.inputs[:4], without_last_step(played.inputs)[:4])
    task, bonus = earned[..., memory.drawn]
    torch.testing.assert_close(list(replay.returns.values()), [(task + 0.3) * 2 / 5 + 1, bonus])
    assert replay.freshness.tolist() == pytest.approx([1 - 48 / (STALE_AFTER * 120)] * 4)


def test_a_replay_does_not_explore_and_its_gains_become_the_priorities():
    trainer, _ = filled(*IMITATING, "agent.goal_epsilon=1")
    replay = trainer.learner.memory.draw()
    assert not replay.inputs.noise.any() and not any("intrinsic" in label.name for label in replay.returns)
    trainer.learner.memory.shelves.priority[:] = 9
    metrics, memory = trainer.learn(trainer.collect()), trainer.learner.memory
    assert memory.shelves.priority[memory.drawn].mean() == pytest.approx(metrics["train/imitation_gain"])


@pytest.mark.parametrize(
    "settings",
    [
        ["agent=option_critic", "algorithm=ppo", "algorithm.minibatches=2"],
        ["agent.horizons=[2,4]"],
        cued("dict", "box"),
        cued("grid", "choices", masked=True),
    ],
    ids=["option_critic", "three_levels", "box", "masked"],
)
def test_imitation_changes_the_weights_of_every_kind_of_agent(settings):
    common = [*(IMITATING[3:] if "env=gym" in settings else IMITATING), *settings]
    (imitating, metrics), (plain, _) = filled(*common), filled(*common, "imitation.weight=0")
    assert metrics["train/imitation_gain"] > 0 and plain.learner.memory is None
    assert not torch.equal(imitating.learner.weights, plain.learner.weights)


@pytest.mark.parametrize("groups", [1, 2])
def test_a_resumed_run_goes_on_exactly(tmp_path, groups):
    settings = [*IMITATING, f"env.groups={groups}", "lr_final_fraction=1"]
    run(tmp_path / "whole", *settings, "steps=480")
    run(tmp_path / "parts", *settings, "steps=240")
    run(tmp_path / "parts", "steps=480")
    whole, parts = newest(tmp_path / "whole"), newest(tmp_path / "parts")
    assert len(whole["memories"]) == groups and all(memory["packs"] for memory in whole["memories"])
    assert_identical(parts["learner"], whole["learner"])
    assert games(tmp_path / "parts") == games(tmp_path / "whole")


def test_another_number_of_processes_shares_out_every_stretch():
    trainer, _ = filled(*IMITATING)
    whole, kept = trainer.learner.memory, []
    for rank in range(2):
        ranks = Ranks()
        ranks.rank, ranks.count = rank, 2
        half = Memory(trainer.agent, trainer.config, ranks, envs=2)
        half.load([whole.state_dict()])
        kept.append(half.tables[-2][half.shelves.oldest_first()])
    returns = whole.tables[-2][whole.shelves.oldest_first()]
    assert len(returns) == 20
    assert_identical(kept, [returns[::2], returns[1::2]])
