import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from fun.envs.windy_maze import WindyMaze


def test_it_is_a_valid_env():
    check_env(WindyMaze(), skip_render_check=True)


def test_the_observation_is_the_cell_and_the_wind():
    env = WindyMaze()
    observation, _ = env.reset(seed=0)
    assert observation[0] == 1  # the start
    for _ in range(100):
        observation, *_ = env.step(1)
        cell, wind = np.flatnonzero(observation)
        assert 4 * cell + wind - (len(observation) - 4) == env.state


def test_the_optimal_return_in_a_corridor(tmp_path):
    (tmp_path / "map.txt").write_text("SG")
    # Step t pays if the wind has blown east at one of the t steps before it.
    assert WindyMaze(tmp_path / "map.txt").optimal_return(10) == pytest.approx(sum(1 - 0.75**t for t in range(10)))


def test_the_optimal_policy_earns_the_optimal_return():
    env, returns = WindyMaze(), []
    policy = env.mdp(0.99).optimal_q().argmax(axis=1)
    for seed in range(200):
        env.reset(seed=seed)
        steps = [env.step(policy[env.state]) for _ in range(150)]
        assert not any(terminated or truncated for _, _, terminated, truncated, _ in steps)
        returns.append(sum(step[1] for step in steps))
    assert np.mean(returns) == pytest.approx(env.optimal_return(150), abs=4 * np.std(returns) / 200**0.5)
