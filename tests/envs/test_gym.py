"""A user's env reaches the agent unchanged."""

from contextlib import closing
from itertools import pairwise

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple, flatten
from optree import tree_map

from fun.envs.spaces import MASK
from fun.errors import UserError
from tests.envs.sources import random_play, scripted, source
from tests.support import assert_identical, config_of, newest, run, toy
from tests.toy_envs import Scripted

SEEDS = np.arange(2)
ONE = np.ones(1, int)


def encoded(space, value=None, **settings):
    """A value of the space, and what the agent gets of it, which the codec must agree with."""
    value = space.sample() if value is None else value
    env = scripted(space, look=lambda: value, **settings)
    seen, spaces = tree_map(lambda rows: rows[0], env.make(1).reset(ONE)), env.spaces()
    np.testing.assert_equal(env.codec(spaces).encode(value), seen)
    kinds = [tree_map(lambda part: [(part.shape, part.dtype)], parts) for parts in (seen, spaces.parts)]
    assert kinds[0] == kinds[1]
    return value, seen


@pytest.mark.parametrize("space", ["stacked", "float_image", "tiny_image", "discrete", "dict", "picture_in_dict"])
def test_every_kind_of_observation_trains(space, tmp_path):
    settings = [*toy("Sampled", space=space), "agent.normalise_observations=false"]
    assert run(tmp_path, *settings, "steps=48")["episodes"] > 0


@pytest.mark.parametrize("generator", ["twister", "legacy", "numpy"])
def test_a_run_goes_on_exactly_whatever_generator_its_env_has(generator, tmp_path):
    settings = [*toy("Dice", generator=generator), "lr_final_fraction=1"]
    run(tmp_path / "whole", *settings, "steps=48")
    for steps in (24, 48):
        run(tmp_path / "parts", *settings, f"steps={steps}")
    assert newest(tmp_path / "parts")["steps"] == 48
    assert_identical(newest(tmp_path / "parts")["learner"], newest(tmp_path / "whole")["learner"])


@pytest.mark.parametrize(
    ("shape", "settings", "expected"),
    [
        ((24, 32), {}, lambda x: x[..., None]),
        ((24, 32, 3), {}, lambda x: x),
        ((3, 24, 32), {}, lambda x: x.transpose(1, 2, 0)),
        ((21, 21, 32), {}, lambda x: x),
        ((32, 21, 21), {}, lambda x: x.transpose(1, 2, 0)),
        ((21, 24, 32), {"channels": "last"}, lambda x: x),
        ((32, 24, 21), {"channels": "first"}, lambda x: x.transpose(1, 2, 0)),
        ((2, 24, 32, 3), {}, lambda x: np.dstack(list(x))),
        ((2, 3, 24, 32), {}, lambda x: np.dstack(list(x.reshape(6, 24, 32)))),
        ((7, 7, 3), {}, lambda x: x),
        ((3, 5, 7), {}, lambda x: x.transpose(1, 2, 0)),
        ((4, 100), {}, np.ravel),
    ],
)
def test_axes(shape, settings, expected):
    value, seen = encoded(Box(0, 255, shape, np.uint8), **settings)
    np.testing.assert_array_equal(seen, expected(value))


@pytest.mark.parametrize("shape", [(21, 24, 32), (24, 24, 24)])
def test_a_layout_that_cannot_be_told_is_asked_for(shape):
    with pytest.raises(UserError, match=r"env\.channels=first"):
        scripted(Box(0, 255, shape, np.uint8)).spaces()


@pytest.mark.parametrize(
    "space", [Box(0, 255, (24, 24)), Box(-np.inf, np.inf, (24, 24), np.float64), Box(0, 1, (24, 24), np.uint8)]
)
def test_an_image_keeps_its_values(space):
    value, seen = encoded(space)
    np.testing.assert_array_equal(seen, value[..., None].astype(np.float32), strict=True)


@pytest.mark.parametrize(
    ("space", "lowest", "codes"),
    [
        (Box(-1, 1, (3, 3), np.int8), -1, 3),
        (Box(0, 1, (6, 7), bool), 0, 2),
        (MultiBinary((6, 7)), 0, 2),
        (MultiDiscrete(np.full((4, 5), 3), start=np.full((4, 5), 2)), 2, 3),
    ],
)
def test_a_board_is_a_grid(space, lowest, codes):
    value, seen = encoded(space)
    np.testing.assert_array_equal(seen[..., 0], value.astype(int) - lowest)
    assert scripted(space).spaces().observation.nvec.max() == codes


def test_vectors_are_joined_as_gymnasium_flattens_them():
    inner = Tuple([Discrete(3, start=-1), MultiDiscrete([2, 4], start=[1, -2]), MultiBinary(3)])
    space = Dict(z=Box(-1, 1, (2, 3), np.float64), a=inner, wide=Box(0, 2048, (4, 4), int), scalar=Box(0, 1, ()))
    value, seen = encoded(space)
    np.testing.assert_array_equal(seen, flatten(space, value).astype(np.float32))


def test_a_picture_keeps_the_parts_of_a_dict_apart():
    space = Dict({"a": Dict(b=Discrete(2)), "a.b": Box(0, 1, (2,)), "eyes": Tuple([Box(0, 1, (20, 20, 3))])})
    value, seen = encoded(space)
    np.testing.assert_equal(seen, {"a.b": np.eye(2)[value["a"]["b"]], "a.b_": value["a.b"], "eyes.0": value["eyes"][0]})


def test_texts_are_told_apart_by_their_words_and_their_order():
    texts = ["red ball by blue key", "blue ball by red key", "red ball", "red box"]
    bags = [encoded(Text(30), text)[1] for text in texts]
    assert len({bag.tobytes() for bag in bags}) == len(texts)
    # A stored agent depends on these slots.
    assert np.flatnonzero(encoded(Text(30), "Key.")[1]).tolist() == [41, 46]


@pytest.mark.parametrize(
    ("space", "value", "message"),
    [
        (Discrete(3), -1, "outside"),
        (Box(0, 2, (3, 3), int), np.full((3, 3), 3), "outside"),
        (Box(0, 1, (3,)), 1, "shape"),
    ],
)
def test_an_observation_outside_its_space_is_not_bent_to_fit(space, value, message):
    with pytest.raises(ValueError, match=message):
        encoded(space, value)


def test_spaces_that_an_agent_cannot_handle_are_refused():
    with pytest.raises(UserError, match="fixed size"):
        config_of(*toy("Sampled", space="sequence")).env.spaces()
    with pytest.raises(UserError, match="all continuous, or all choices"):
        scripted(actions=Tuple([Discrete(2), Box(0, 1)])).spaces()


@pytest.mark.parametrize(
    ("space", "chosen", "expected"),
    [
        (Discrete(3, start=-1), 0, -1),
        (MultiDiscrete([[2, 3], [4, 5]], start=[[0, 1], [-2, 3]]), [1, 0, 0, 4], [[1, 1], [-2, 7]]),
        (MultiBinary((2, 2)), [0, 1, 1, 1], [[0, 1], [1, 1]]),
        (Box(-2, 2, (2,), np.int32), [0, 4], [-2, 2]),
        (Box(-0.1, 0.1, (1, 2), np.float64), np.float32([-0.1, 0.1]), [[-0.1, 0.1]]),
        (Box(-1, 1, (), np.float16), np.float32([0.5]), 0.5),
        (
            Dict(a=Discrete(2), b=Tuple([MultiBinary(2), Discrete(4, start=1)])),
            [1, 0, 1, 3],
            {"a": 1, "b": ([0, 1], 4)},
        ),
        (Tuple([Box(0, 1, (2,)), Box(2, 3)]), np.float32([0, 1, 2.5]), ([0, 1], [2.5])),
    ],
)
def test_actions(space, chosen, expected):
    taken = []
    env = scripted(actions=space, act=taken.append)
    envs, spaces = env.make(1), env.spaces()
    envs.reset(ONE)
    envs.step(np.array([chosen]))
    assert spaces.action.contains(np.array(chosen)) and space.contains(taken[-1])
    assert envs.restore(envs.snapshot()) is not None
    for action in (*taken[-2:], env.codec(spaces).decode(np.array(chosen))):
        np.testing.assert_equal(action, expected)


def test_the_largest_float_is_no_bound():
    largest = np.finfo(np.float64).max
    assert not scripted(actions=Box(-largest, largest, (1,), np.float64)).spaces().action.is_bounded("above")


def test_a_mask_in_the_info_reaches_the_agent():
    env = source(id=next(name for name in gym.registry if name.startswith("Taxi")))
    envs, own = env.make(1), env.single()
    seen, (state, info) = envs.reset(ONE), own.reset(seed=1)
    for _ in range(9):
        assert seen["observation"].argmax() == state and seen[MASK][0].tolist() == info[MASK].tolist()
        action = info[MASK].argmax()
        seen, (state, *_, info) = envs.step(np.array([action])).observation, own.step(action)
    codec = env.codec(env.spaces())
    assert codec.encode(state, info)[MASK].tolist() == info[MASK].tolist()
    with pytest.raises(UserError, match="pass info"):
        codec.encode(state)


@pytest.mark.parametrize(
    ("actions", "mask"),
    [
        (MultiDiscrete([2, 3]), (np.int8([0, 1]), np.int8([1, 1, 0]))),
        (MultiDiscrete([2, 3]), np.array([0, 1, 1, 1, 0], bool)),
        (Dict(a=Discrete(2), b=Tuple([Discrete(3)])), {"b": ([1, 1, 0],), "a": [0, 1]}),
    ],
)
def test_a_mask_in_the_observation_covers_each_choice(actions, mask):
    space = Dict({"x": Discrete(2), MASK: MultiBinary(5)})
    _, seen = encoded(space, {"x": 1, MASK: mask}, actions=actions)
    np.testing.assert_equal(seen, {"x": [0, 1], MASK: [False, True, True, True, False]})


@pytest.mark.parametrize("subprocesses", [False, True])
def test_an_ending_adds_no_dummy_step(subprocesses):
    config = config_of(*toy("Counting", length=3), f"env.subprocesses={subprocesses}").env
    with closing(config.make(2)) as envs:
        envs.reset(SEEDS)
        steps = [envs.step(np.array([1, 0])) for _ in range(4)]
    assert [step.observation[0, 0] for step in steps] == [1, 2, 0, 1]
    assert [step.reward[0] for step in steps] == [1, 2, 3, 1]
    assert steps[2].final_observation.tolist() == [[3], [3]] and steps[3].final_observation is None


def test_an_env_may_reuse_its_buffer():
    screen = np.zeros((20, 20), np.uint8)
    envs = scripted(Box(0, 255, (20, 20), np.uint8), look=lambda: np.add(screen, 1, out=screen), over=True).make(2)
    first, step = envs.reset(SEEDS), envs.step(np.zeros(2, int))
    envs.step(np.zeros(2, int))
    (a, b), (c, e), (d, f) = (rows[:, 0, 0, 0].tolist() for rows in (first, step.final_observation, step.observation))
    assert all(later == earlier + 1 for earlier, later in pairwise([a, b, c, d, e, f]))


def test_the_last_info_gives_its_finite_numbers():
    info = {
        "won": np.True_,
        "coins": 3,
        "x": np.float32([0.5]),
        "nan": np.nan,
        "name": "7",
        "map": np.ones(2),
        "no": None,
    }
    envs = scripted(info=info, over=True, reward=np.float32([2])).make(1)
    envs.reset(ONE)
    step = envs.step(ONE)
    assert step.final_info == [{"won": 1, "coins": 3, "x": 0.5}] and step.reward.tolist() == [2]


def test_each_env_gets_its_own_keyword_arguments():
    def make(options, goal):
        return Scripted(reward=options.pop("pay") * (goal == (1, 2)))

    envs = source(function=make, kwargs={"options": {"pay": 3}, "goal": (1, 2)}).make(2)
    envs.reset(SEEDS)
    assert envs.step(np.zeros(2, int)).reward.tolist() == [3, 3]


@pytest.mark.parametrize(
    ("env", "steps"),
    [
        ({"id": "CartPole-v1"}, 500),
        ({"id": "CartPole-v1", "kwargs": {"max_episode_steps": 50_000}}, 50_000),
        ({"function": Scripted}, 27_000),
    ],
)
def test_an_evaluation_waits_for_the_envs_own_time_limit(env, steps):
    assert source(**env).longest_episode == steps


def test_every_popgym_env_takes_steps():
    pytest.importorskip("popgym")
    names = [name for name in gym.registry if name.startswith("popgym-")]
    assert len(names) > 40
    for name in names:
        assert all(np.isfinite(step.observation).all() for step in random_play(source(id=f"popgym:{name}"), 20, 1))


def test_minigrids_mission_reaches_the_agent():
    pytest.importorskip("minigrid")
    env = source(id="minigrid:MiniGrid-Fetch-5x5-N2-v0")
    seen, own = env.make(8).reset(np.arange(8)), [env.single().reset(seed=seed)[0] for seed in range(8)]
    np.testing.assert_array_equal(seen["image"], [each["image"] for each in own])
    assert len(np.unique(seen["mission"], axis=0)) == len({each["mission"] for each in own}) > 1


def test_minigrid_trains(tmp_path):
    pytest.importorskip("minigrid")
    settings = ["env.id=minigrid:MiniGrid-Empty-5x5-v0", "env.num_envs=2", "agent.width=8", "rollout=10", "steps=20"]
    assert run(tmp_path, "env=gym", "experiment=grids", *settings)["finished"]


def test_point_maze_takes_steps():
    pytest.importorskip("gymnasium_robotics")
    assert random_play(source(id="gymnasium_robotics:PointMaze_UMaze-v3"), 3, 1)[-1].observation.shape == (1, 8)
