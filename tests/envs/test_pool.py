import sys

import numpy as np
import pytest

from fun.errors import UserError
from tests.envs.sources import random_play, source
from tests.support import config_of

ID = "MiniGrid-MemoryS7-v0"


def pool(*more):
    return config_of("env=envpool", f"env.id={ID}", *more).env


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "envpool", None)
    with pytest.raises(UserError, match="pip install envpool"):
        pool().spaces()


def test_the_levels_that_cannot_be_solved_are_refused():
    with pytest.raises(UserError, match=r"Use env=gym env\.id=minigrid:MiniGrid-MultiRoom-N6-v0"):
        pool("env.id=MiniGrid-MultiRoom-N6-v0").spaces()


def test_an_agent_sees_what_it_sees_in_minigrid():
    pytest.importorskip("envpool")
    envs = pool(), source(id=f"minigrid:{ID}")
    assert envs[0].spaces() == envs[1].spaces() and envs[0].longest_episode == 245
    np.testing.assert_array_equal(*(env.make(1).reset(np.arange(1))["mission"] for env in envs))


def test_an_ending_adds_no_dummy_step_and_a_seed_gives_one_result():
    pytest.importorskip("envpool")
    first, second = (random_play(pool("+env.kwargs.max_episode_steps=2"), 6, 3) for _ in range(2))
    assert [step.truncated.all() for step in first] == [False, True] * 3
    assert (first[1].final_observation["image"] != first[1].observation["image"]).any()
    np.testing.assert_equal(first, second)
