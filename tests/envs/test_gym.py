from contextlib import closing

import numpy as np
import pytest

from fun.errors import UserError
from tests.support import config_of, run, toy

SEEDS = np.arange(2)
SHAPES = {
    "hwc": (24, 32, 3),
    "chw": (24, 32, 3),
    "grey": (24, 32, 1),
    "stacked": (24, 32, 6),
    "float_image": (24, 32, 3),
    "tiny_image": (7, 7, 3),
    "discrete": (5,),
    "dict": (6,),
}


@pytest.mark.parametrize("space", SHAPES)
def test_every_kind_of_observation_trains(space, tmp_path):
    settings = [*toy("Sampled", space=space), "agent.normalise_observations=false"]
    spaces, envs = config_of(*settings).env.spaces(), config_of(*settings).env.make(2)
    seen = envs.reset(SEEDS)
    assert spaces.observation.shape == seen.shape[1:] == SHAPES[space] and seen.dtype == spaces.observation.dtype
    assert not spaces.has_image or seen.max() > 0.99
    assert envs.step(np.array([0, 2])).reward.tolist() == [-1, 1]
    assert run(tmp_path, *settings, "steps=48")["episodes"] > 0


def test_observations_of_no_fixed_size_are_refused():
    with pytest.raises(UserError, match="fixed size"):
        config_of(*toy("Sampled", space="sequence")).env.spaces()


@pytest.mark.parametrize("subprocesses", [False, True])
def test_an_ending_adds_no_dummy_step(subprocesses):
    config = config_of(*toy("Counting", length=3), f"env.subprocesses={subprocesses}").env
    with closing(config.make(2)) as envs:
        envs.reset(SEEDS)
        steps = [envs.step(np.array([1, 0])) for _ in range(4)]
    assert [step.observation[0, 0] for step in steps] == [1, 2, 0, 1]
    assert [step.reward[0] for step in steps] == [1, 2, 3, 1]
    assert steps[2].final_observation.tolist() == [[3], [3]] and steps[3].final_observation is None


def test_an_env_that_cannot_be_replayed_says_so():
    envs = config_of(*toy("Faulty", fault="unseeded", after=0)).env.make(2)
    envs.reset(SEEDS)
    envs.step(np.array([1, 0]))
    assert envs.restore(envs.snapshot()) is None
