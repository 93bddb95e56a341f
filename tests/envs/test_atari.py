import numpy as np
import pytest
from ale_py import roms
from ale_py.vector_env import AtariVectorEnv

from fun.envs.atari.emulators import Console
from fun.envs.atari.names import TITLES, rom_name
from fun.envs.source import env_seeds
from fun.errors import UserError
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


@pytest.mark.parametrize(
    ("typed", "sticky", "skip"),
    [
        ("ALE/Pong-v5", 0.25, 4),
        ("ALE/Pong", 0.25, 4),
        ("PongNoFrameskip-v4", 0, 2),
        ("PongNoFrameskip-v0", 0.25, 2),
        ("PongDeterministic-v4", 0, 4),
        ("SpaceInvadersDeterministic-v4", 0, 3),
        ("pong", 0.1, 2),
    ],
)
def test_an_id_means_its_protocol(typed, sticky, skip):
    env = config_of("env.sticky_actions=0.1", "env.frame_skip=2").env.changed({"game": typed})
    assert (env.sticky_actions, env.frame_skip) == (sticky, skip)


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("env.game=Pong-v4", "random number of frames.*ALE/Pong-v5"),
        ("env.game=Pong-v99", "no such id.*ALE/Pong-v5"),
        ("env.game=ALE/Pong-v4", "no such id"),
        ("env.game=PongDeterministic-v5", "no such id"),
        ("env.mode=7", "no mode 7, only 0, 1"),
        ("env.difficulty=-1", "no difficulty -1, only 0, 1, 2, 3"),
    ],
)
def test_a_protocol_that_cannot_be_given_is_refused(setting, message):
    with pytest.raises(UserError, match=message):
        config_of(setting)


def test_titles():
    assert rom_name("Montezuma's Revenge") == rom_name("MontezumaRevenge") == "montezuma_revenge"
    assert [rom_name(title) for title in ("Q*bert", "Yars' Revenge", "H.E.R.O.")] == ["qbert", "yars_revenge", "hero"]
    assert set(TITLES.values()) <= set(roms.get_all_rom_ids())


def test_only_what_changes_the_task_is_in_the_protocol():
    usual = config_of("env.life_ends_return=false").env.protocol()
    frames = {"colour", "height", "width", "frame_stack", "frame_skip"}
    assert set(usual) == {"name", "game", *frames, "noop_max", "sticky_actions", "max_frames"}
    other = config_of("env.mode=1", "env.full_action_space=true").env
    assert other.protocol() == usual | {"mode": 1, "full_action_space": True}
    assert other.spaces().action.n == 18 and other.human_normalised(0) is None


@pytest.mark.parametrize("mode", ["null", "0"])
def test_a_lost_life_need_not_end_the_return(mode):
    steps = play(300, "env.game=breakout", "env.life_ends_return=false", f"env.mode={mode}", count=1)
    assert any(step.terminated[0] for step in steps) and not any(step.life_lost[0] for step in steps)


@pytest.mark.parametrize(
    ("settings", "tolerance"),
    [
        ("env.game=breakout env.sticky_actions=0.25", 0),
        ("env.game=seaquest env.full_action_space=true env.max_frames=402 env.colour=true env.frame_skip=3", 0),
        ("env.height=84 env.width=84 env.frame_skip=1 env.frame_stack=4 env.max_frames=200", 1),
    ],
)
def test_single_emulators_give_the_steppers_frames(settings, tolerance):
    theirs, ours = (
        play(300, "env.noop_max=1", *settings.split(), *more, count=1) for more in ([], ["env.difficulty=0"])
    )
    assert any(step.ended[0] for step in theirs)
    for one, other in zip(theirs, ours, strict=True):
        np.testing.assert_equal(one[1:5], other[1:5])
        for name in ("observation", "final_observation")[: 1 + one.ended[0]]:
            assert np.abs(getattr(one, name).astype(int) - getattr(other, name)).max() <= tolerance


def test_single_emulators_start_as_the_stepper_does():
    config = config_of("env.noop_max=4", "env.frame_stack=1").env
    console, idle = Console(config, seed=0), set()
    for _ in range(20):
        console.restart()
        idle.add(console.ale.getEpisodeFrameNumber())
    stepper = AtariVectorEnv("pong", 1, noop_max=4)
    stepper.reset(seed=0)
    assert idle == {stepper.reset()[1]["episode_frame_number"][0] for _ in range(20)} == {1, 2, 3}


def test_a_mode_and_a_difficulty_change_the_game():
    variants = ("env.difficulty=0", "env.difficulty=1", "env.mode=12")
    assert len({play(1, "env.game=breakout", each, count=1)[0].observation.tobytes() for each in variants}) == 3
