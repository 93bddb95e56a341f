from collections import Counter

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from fun.envs.spaces import grid, image, vector
from fun.nets.novelty import Binning, Novelty
from tests.cued import cued
from tests.support import TINY, assert_identical, games, newest, random_ages, run, trainer_of


@given(seed=st.integers(0, 10**6), steps=st.integers(1, 8))
def test_the_bonus_against_sets_and_counters(seed, steps):
    torch.manual_seed(seed)
    novelty, (age, over) = Novelty(grid((1, 2, 2), 32)), random_ages(3 * steps, 2)
    codes = torch.tensor([0, 7, 31], dtype=torch.uint8)[torch.randint(3, (3 * steps + 1, 2, 1, 2, 2))]
    stage = (age // 4).clamp_max(2)
    seen, counts = novelty.nothing_seen(2), Counter()
    shown = [{(0, *pair) for pair in enumerate(first.flatten().tolist())} for first in codes[0]]
    for start in range(0, 3 * steps, steps):
        rows = slice(start, start + steps + 1)
        fast = novelty(codes[rows], over[start : start + steps], stage[rows], seen, share=1)
        novelty.commit()
        found = Counter()
        for t in range(start + 1, start + steps + 1):
            for env in range(2):
                pairs = {(int(stage[t, env]), *pair) for pair in enumerate(codes[t, env].flatten().tolist())}
                before = shown[env] if age[t, env] and stage[t, env] == stage[t - 1, env] else pairs
                slow = sum(1 / (1 + counts[pair]) for pair in pairs - before) ** 0.5
                assert fast[t - start - 1, env].item() == pytest.approx(slow)
                found.update(pairs - before)
                shown[env] = before | pairs
        counts += found


def test_processes_with_unequal_shares_count_as_one_would():
    torch.manual_seed(0)
    codes, (age, over) = torch.randint(4, (9, 3, 1, 2, 2), dtype=torch.uint8), random_ages(8, 3)
    whole, third, rest = (Novelty(grid((1, 2, 2), 4)) for _ in range(3))
    for novelty, envs in [(whole, [0, 1, 2]), (third, [0]), (rest, [1, 2])]:
        novelty(codes[:, envs], over[:, envs], age[:, envs] // 3, novelty.nothing_seen(len(envs)), share=len(envs) / 3)
    assert whole.pending.any()
    torch.testing.assert_close(third.pending / 3 + rest.pending * 2 / 3, whole.pending)


def test_pictures_and_vectors_fall_into_bins():
    frames = torch.tensor([0, 9, 255, 9], dtype=torch.uint8).view(1, 1, 4, 1).expand(1, 1, 4, 2)
    assert Binning(image((1, 4, 2)))(frames).tolist() == [[0, 31]]
    binning, values = Binning(vector(1)), 1e-2 * torch.linspace(-1, 1, 99)[:, None]
    binning.observe(values)
    binning.normaliser.commit()
    assert len(np.unique(binning(values))) >= 10 and binning(1e9 * values[[0, -1]]).tolist() == [[0], [31]]


@pytest.mark.parametrize("agent", ["fun", "lstm", "option_critic"])
def test_the_bonus_is_a_stream_and_no_part_of_the_score(agent):
    plain, curious = (
        trainer_of(*TINY, f"agent={agent}", "rollout=9", f"agent.novelty_weight={weight}") for weight in (0, 1)
    )
    experience = curious.collect()
    assert experience.rollout.novelty.any() and plain.collect().rollout.novelty is None
    assert {episode.score for _, episode in experience.episodes} <= {0, 1} and experience.episodes
    assert any(name.endswith("novelty") for name in curious.learn(experience) if name.startswith("loss/value"))
    assert curious.agent.novelty.counts.any()


def test_a_resumed_run_remembers_what_was_seen(tmp_path):
    settings = [*TINY, "env.radius=9", "env.time_limit=50", "agent.novelty_weight=1"]
    run(tmp_path / "whole", *settings, "steps=240")
    run(tmp_path / "parts", *settings, "steps=96")
    run(tmp_path / "parts", "steps=240")
    assert_identical(newest(tmp_path / "parts")["learner"], newest(tmp_path / "whole")["learner"])
    assert games(tmp_path / "parts") == games(tmp_path / "whole")


def test_it_takes_a_dict_with_a_mask():
    trainer = trainer_of(*cued("dict", masked=True), "env.num_envs=2", "agent.width=8", "agent.novelty_weight=1")
    assert trainer.agent.novelty.size == 20 * 10 + 9 + 1 and trainer.learn(trainer.collect())["train/novelty"] > 0
