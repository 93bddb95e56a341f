import numpy as np
import pytest

from fun.envs.atari_names import rom_name
from fun.envs.source import env_seeds
from tests.support import config_of


def play(steps, *overrides, count=2, threads=1):
    config = config_of(*overrides).env
    envs, random, actions = (
        config.make(count, threads),
        np.random.default_rng(0),
        config.spaces().action.n,
    )
    envs.reset(env_seeds([0], range(count)))
    return [envs.step(random.integers(actions, size=count)) for _ in range(steps)]


@pytest.mark.parametrize("typed", ["MsPacman", "ms_pacman", "Ms. Pac-Man", "ALE/MsPacman-v5", "MsPacmanNoFrameskip-v4"])
def test_names_as_people_type_them(typed):
    assert rom_name(typed) == "ms_pacman"


def test_a_lost_life_does_not_end_the_game():
    steps = play(400, "env.game=breakout", count=1)
    first_end = next(t for t, step in enumerate(steps) if step.ended[0])
    assert sum(step.life_lost[0] for step in steps[: first_end + 1]) == 4  # the fifth life ends the game
    assert steps[first_end].terminated[0] and not steps[first_end].truncated[0]


def test_scores_are_not_clipped():
    assert max(step.reward.max() for step in play(150, "env.game=ms_pacman", count=1)) == 10


def test_a_time_limit_keeps_the_final_frames_and_starts_a_new_game():
    steps = play(40, "env.max_frames=120", "env.frame_stack=4")
    for env in range(2):
        t = next(t for t, step in enumerate(steps) if step.ended[env])
        step = steps[t]
        final = step.final_observation[step.ended[:env].sum()]
        assert step.truncated[env] and not step.terminated[env] and len(step.final_observation) == step.ended.sum()
        np.testing.assert_array_equal(final[..., :3], steps[t - 1].observation[env][..., 1:])
        assert not np.array_equal(final, step.observation[env])


def test_threads_change_nothing():
    alone, threaded = (play(60, "env.sticky_actions=0.25", count=3, threads=threads)[-1] for threads in (1, 3))
    np.testing.assert_array_equal(alone.observation, threaded.observation)


def test_colour_frames_are_stacked_as_channels():
    settings = ("env.colour=true", "env.frame_stack=2", "env.frame_skip=1")
    before, after = (step.observation for step in play(80, *settings)[-2:])
    assert after.shape[1:] == config_of(*settings).env.spaces().observation.shape == (105, 80, 6)
    np.testing.assert_array_equal(after[..., :3], before[..., 3:])
    assert (after[..., 3] != after[..., 5]).any()


def test_what_would_hang_the_emulator_is_refused():
    envs = config_of().env.make(1)
    envs.reset(env_seeds([0], range(1)))
    with pytest.raises(ValueError, match="0 to 5"):
        envs.send(np.array([6]))
    with pytest.raises(RuntimeError, match="send"):
        envs.receive()


def test_neighbouring_seeds_share_no_game():
    assert len({int(seed) for run in range(3) for seed in env_seeds([run, 0], range(16))}) == 48
