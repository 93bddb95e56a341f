"""One seed gives one result, and a snapshot brings the episodes back."""

import io
import itertools
import json
import random
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Discrete

from fun.envs.gym import Gym
from fun.envs.gym.batch import WATCHED_STEPS
from fun.settings.parts import find
from tests.envs.sources import play, random_play, source
from tests.support import config_of, toy
from tests.toy_envs import Scripted

GENERATORS = ["usual", "twister", "philox", "legacy", "attribute", "numpy", "python"]
# The env settings, protocol, observation shape and snapshot that the first release stored for a run of each.
RELEASED = json.loads(Path(__file__).with_name("released_runs.json").read_text())


def dice(generator):
    return source(id="tests.toy_envs:Dice-v0", kwargs={"generator": generator})


@pytest.mark.parametrize("generator", GENERATORS)
def test_a_saved_snapshot_goes_on_exactly(generator):
    first, second, file = dice(generator).make(3), dice(generator).make(3), io.BytesIO()
    first.reset(np.arange(3))
    steps = play(first, Discrete(2), 30, 3)
    assert np.any([step.ended for step in steps], 0).all()
    torch.save(first.snapshot(), file)
    file.seek(0)
    second.reset(np.arange(3) + 7)
    np.testing.assert_array_equal(second.restore(torch.load(file, weights_only=True)), steps[-1].observation)
    np.testing.assert_equal(*(play(envs, Discrete(2), 30, 3) for envs in (first, second)))


@pytest.mark.parametrize("generator", ["numpy", "python"])
def test_an_env_has_the_global_generators_to_itself(generator):
    def callers_draws(between):
        random.seed(1), np.random.seed(1)
        random.gauss(0, 1), np.random.randn()  # each keeps a second number for the next call
        between()
        return [(random.gauss(0, 1), np.random.randn()) for _ in range(2)]

    assert callers_draws(lambda: random_play(dice(generator), 5, 2)) == callers_draws(int)
    alone, among_others = (
        [step.observation[:, 0] for step in random_play(dice(generator), WATCHED_STEPS + 5, n)[-9:]] for n in (1, 3)
    )
    np.testing.assert_array_equal(alone, np.array(among_others)[:, :1])
    assert len(np.unique(among_others)) == 27


def test_an_env_that_first_draws_late_still_gives_one_result():
    def make():
        clock = itertools.count()
        return Scripted(Box(0, 1), look=lambda: [random.random() if next(clock) > 2 * WATCHED_STEPS else 0])

    first, second = (random_play(source(function=make), 2 * WATCHED_STEPS + 5, 2)[-5:] for _ in range(2))
    np.testing.assert_equal(first, second)
    assert len(np.unique([step.observation for step in first])) == 10


def test_an_env_that_cannot_be_replayed_says_so():
    envs = config_of(*toy("Faulty", fault="unseeded", after=0)).env.make(2)
    envs.reset(np.arange(2))
    envs.step(np.array([1, 0]))
    assert envs.restore(envs.snapshot()) is None


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_runs_agent_sees_what_it_saw(name):
    stored = RELEASED[name]
    env = Gym.model_validate(stored["env"] | {"_target_": find(Gym, Gym)})
    assert env.protocol() == stored["protocol"] and env.spaces().describe()["observation"] == stored["observation"]
    envs = env.make(env.num_envs)
    envs.reset(np.arange(env.num_envs))
    assert envs.restore(stored["snapshot"]) is not None  # which holds a checksum of each encoded observation
