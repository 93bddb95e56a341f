import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
import torch

import fun
from fun.acting.episodes import first_episodes
from fun.acting.player import Player
from fun.errors import UserError
from tests.support import ENVIRON, TINY, assert_identical, newest, resolved, run

SMALL = {"agent": {"width": 8}, "rollout": 6, "device": "cpu"}


def test_importing_fun_is_light():
    check = "import fun.cli.main, sys; assert not {'torch', 'hydra', 'numpy'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", check], env=ENVIRON, check=True)


def test_train_is_the_command(tmp_path):
    run(tmp_path / "command", *TINY, "steps=96", "seed=2")
    env = {"name": "compass", "radius": 3, "time_limit": 9, "num_envs": 4}
    fun.train(env=env, steps=48, seed=np.int64(2), run_dir=tmp_path / "python", **SMALL)
    assert fun.train(run_dir=tmp_path / "python", steps=9.6e1, device="cpu")["steps"] == 96
    assert_identical(newest(tmp_path / "command")["learner"], newest(tmp_path / "python")["learner"])
    with pytest.raises(UserError, match=r"agent\.width is 8, not 9"):
        fun.train(run_dir=tmp_path / "python", agent={"width": 9})


def test_a_runs_own_settings_can_be_given_back():
    config = resolved("env=gym", "env.id=CartPole-v1", "agent=dlstm", "algorithm=ppo")
    assert resolved(**config.model_dump()) == config


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"stpes": 5}, "Unknown setting stpes"), ({"agent": "ppo"}, "Unknown agent ppo"), ({"lr": -1}, "lr=-1")],
)
def test_mistakes_are_named(settings, message):
    with pytest.raises(UserError, match=message):
        fun.train(**settings)


@pytest.mark.parametrize("space", ["discrete", "dict", "chw", "float_image"])
def test_a_policy_takes_the_envs_own_observations_and_gives_its_own_actions(space, tmp_path):
    env = {"name": "gym", "id": "tests.toy_envs:Sampled-v0", "kwargs": {"space": space}, "num_envs": 2}
    fun.train(env=env, steps=1, run_dir=tmp_path, **SMALL | {"agent": {"width": 8, "normalise_observations": False}})
    policy, own = fun.load(tmp_path), gym.make(env["id"], space=space)
    assert policy.make_env().observation_space == own.observation_space
    assert {policy.act(own.observation_space.sample()) for _ in range(60)} == {-1, 0, 1}
    with pytest.raises(UserError, match="observation"):
        policy.act(np.zeros((2, 2)))


def test_a_plain_loop_makes_the_decisions_of_eval(tmp_path):
    env = {"name": "gym", "id": "tests.toy_envs:Counting-v0", "num_envs": 2, "clip_rewards": True}
    agent = {"width": 8, "previous_action": True, "previous_reward": True}
    fun.train(env=env, steps=240, run_dir=tmp_path, **SMALL | {"agent": agent})
    policy = fun.load(tmp_path, greedy=True)
    player, env = Player(policy.agent, policy.config.env.make(1), 1, True), policy.make_env()
    for _ in range(2):
        (observation, _), reward, score = env.reset(), 0, 0
        policy.reset()
        for moment in first_episodes(player, [0], greedy=True, max_steps=99):
            observation, reward, *_ = env.step(policy.act(observation, reward))
            score += reward
            torch.testing.assert_close(torch.tensor(policy.probabilities), moment.outputs.logits[0, 0].softmax(0))
        assert score == fun.evaluate(tmp_path, greedy=True, episodes=1)["return_mean"] > 7
    with pytest.raises(UserError, match="previous_reward"):
        policy.act(observation)
