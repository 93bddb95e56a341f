import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete, MultiBinary, MultiDiscrete

from fun.nets.heads import head_for
from fun.training.holds import LONGEST, SHORTEST, Holds
from tests.agents.batches import outputs_and_targets
from tests.support import TINY, trainer_of


def hold(head, chance, rollouts, steps, envs):
    holds, generator = Holds(head, envs, chance, torch.device("cpu")), torch.Generator().manual_seed(0)
    drawn = head.draw_noise((rollouts * steps, envs), generator)
    noise = drawn.clone()
    return drawn, noise, torch.cat([holds.apply(part, generator) for part in noise.split(steps)])


def test_holds_outlast_rollouts_and_their_lengths_have_a_heavy_tail():
    drawn, noise, held = hold(head_for(Discrete(3)), 0.02, rollouts=200, steps=7, envs=200)
    assert torch.equal(noise[~held], drawn[~held])
    lengths = []
    for env in range(200):
        counts = noise[:, env].unique_consecutive(dim=0, return_counts=True)[1][:-1].numpy()
        lengths += list(counts[held[counts.cumsum() - 1, env].numpy()])
    assert (min(lengths), max(lengths)) == (SHORTEST, LONGEST)
    assert np.mean(np.array(lengths) >= 40) == pytest.approx(SHORTEST / 40, abs=0.03)
    assert len(lengths) / (len(lengths) + (~held).sum().item()) == pytest.approx(0.02, rel=0.1)


@pytest.mark.parametrize("space", [Discrete(4), MultiDiscrete([2, 3]), MultiBinary(3)], ids=str)
def test_a_held_action_is_uniform_whatever_the_policy(space):
    head = head_for(space)
    _, noise, held = hold(head, 1, rollouts=1, steps=SHORTEST, envs=2000)
    actions = head.choose(torch.linspace(-5, 5, head.size).expand_as(noise), noise)
    shares = actions[0].unique(dim=0, return_counts=True)[1] / 2000
    assert held.all() and (actions == actions[0]).all() and len(shares) >= 4
    assert shares.tolist() == pytest.approx([1 / len(shares)] * len(shares), abs=0.03)


def test_a_held_action_obeys_the_mask_and_a_continuous_one_is_an_ordinary_sample():
    head = head_for(Discrete(3))
    noise = hold(head, 1, rollouts=1, steps=2, envs=500)[1]
    assert head.choose(head(0 * noise, torch.tensor([True, False, True])), noise).unique().tolist() == [0, 2]
    drawn, noise, _ = hold(head_for(Box(-1, 1, (2,))), 1, rollouts=1, steps=2, envs=5)
    assert torch.equal(noise[1], drawn[0])


def test_a_held_step_teaches_nothing_and_passes_no_blame_back():
    trainer = trainer_of(*TINY, "agent=lstm", "rollout=60", "hold_chance=0.03")
    rollout = trainer.collect().rollout
    assert 0.1 < rollout.held.float().mean() < 0.9
    assert (rollout.action[1:] == rollout.action[:-1])[rollout.held[1:] & rollout.held[:-1]].float().mean() > 0.95
    outputs, targets, _ = outputs_and_targets(trainer.agent, rollout)
    _, spoiled, _ = outputs_and_targets(trainer.agent, rollout._replace(reward=rollout.reward - 9 * rollout.held))
    assert torch.equal(spoiled.advantages[0], targets.advantages[0])
    assert torch.equal(targets.advantages[0] == 0, rollout.held)
    assert torch.equal(targets.returns["extrinsic"] == trainer.agent.values(outputs)["extrinsic"], rollout.held)
