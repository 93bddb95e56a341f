"""How a user's env is found, wrapped, drawn and taken to other processes."""

import pickle
import sys
import threading
import time
from contextlib import closing

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest
from gymnasium.spaces import Box, Dict, Discrete

from fun.envs.workers import Sliced
from fun.errors import RunError, UserError
from fun.system.children import PARENTS_SIGNALS
from tests import toy_envs
from tests.envs.sources import play, random_play, scripted, source
from tests.toy_envs import Scripted

ONE = np.ones(1, int)
SLOW = {"id": "tests.toy_envs:Dice-v0", "kwargs": {"generator": "python", "pause": 0.001}, "subprocesses": "auto"}


class Scaled(gym.ObservationWrapper):
    def __init__(self, env, factors=(2,)):
        super().__init__(env)
        self.factor = factors.pop() if isinstance(factors, list) else factors[0]

    def observation(self, observation):
        return self.factor * observation + 1


def test_wrappers_are_part_of_the_env():
    wrappers = [f"{__name__}.Scaled", {"_target_": Scaled, "factors": [10]}]
    env, bare = (source(id="tests.toy_envs:Counting-v0", wrappers=chosen) for chosen in (wrappers, []))
    assert env.make(1).reset(ONE).item() == env.single().reset()[0].item() == 11
    assert env.protocol()["wrappers"][1]["factors"] == [10] and "wrappers" not in bare.protocol()


def test_a_wrapper_cannot_make_a_run_write_files():
    with pytest.raises(ValueError, match="fun video"):
        source(id="CartPole-v1", wrappers=[{"_target_": "gymnasium.wrappers.RecordVideo", "video_folder": "x"}])


def test_a_stored_function_is_only_a_name():
    stored = source(function=Scripted).model_dump()
    assert stored["function"] == "Scripted"
    env = source(function="os.abort")
    codec = env.codec(source(function=Scripted).spaces())
    for use in (env.spaces, env.single, lambda: env.make(1), lambda: codec.encode(0)):
        with pytest.raises(UserError, match="Pass it again"):
            use()


@pytest.mark.parametrize("settings", [{}, {"id": "CartPole-v1", "function": Scripted}])
def test_one_env_must_be_named(settings):
    with pytest.raises(ValueError, match=r"env\.id"):
        source(**settings)


@pytest.mark.parametrize(("name", "module"), [("MiniGrid-Nowhere-v0", "minigrid"), ("Nowhere-v0", "MODULE")])
def test_an_id_without_its_module_says_what_to_type(name, module):
    with pytest.raises(UserError, match=f"env.id={module}:{name}"):
        source(id=name).spaces()


def test_a_module_in_the_current_folder_is_found(tmp_path, monkeypatch):
    (tmp_path / "beside.py").write_text("import gymnasium\ngymnasium.register('Beside-v0', 'tests.toy_envs:Counting')")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [folder for folder in sys.path if folder])
    assert source(id="beside:Beside-v0").spaces().action == Discrete(2)


def test_an_env_registered_in_a_script_reaches_other_processes():
    gym.register("Script-v0", lambda: toy_envs.Counting(length=1))
    env = source(id="Script-v0", subprocesses=True)
    pickled = cloudpickle.dumps(env)
    assert random_play(env, 1, 1)[0].terminated.all()
    del gym.registry["Script-v0"]
    assert pickle.loads(pickled).spaces().action == Discrete(2)


def test_a_slow_env_uses_every_core_and_gives_the_same():
    env = source(**SLOW)
    with closing(env.make(5, threads=2)) as sliced, closing(env.make(5)) as whole:
        assert len(sliced.workers) == 1 and not isinstance(whole, Sliced)
        worker = sliced.workers[0].process
        np.testing.assert_array_equal(sliced.reset(np.arange(5)), whole.reset(np.arange(5)))
        for number in PARENTS_SIGNALS:
            worker.send_signal(number)
        np.testing.assert_equal(play(sliced, Discrete(2), 20, 5), play(whole, Discrete(2), 20, 5))
        saved = sliced.snapshot()
        assert saved == whole.snapshot()
        sliced.send(np.ones(5, int))  # never received
        sliced.reset(np.arange(5))
        np.testing.assert_array_equal(sliced.restore(saved), whole.restore(saved))
        worker.kill()
        with pytest.raises(RunError, match="was killed"):
            sliced.step(np.ones(5, int))


def test_an_env_stays_here_if_it_is_fast_or_does_not_travel(monkeypatch):
    lock = threading.Lock()
    locked = source(function=lambda: lock and toy_envs.Dice(pause=0.001), subprocesses="auto")
    monkeypatch.setattr(toy_envs.Dice, "bias", 5)  # which a worker would not know
    for env in (source(id="CartPole-v1", subprocesses="auto"), locked, source(**SLOW)):
        assert not isinstance(env.make(4, threads=2), Sliced)


def test_a_workers_error_names_its_cause_and_it_ends_with_its_parent():
    def act(action):
        if action == 1:
            raise OSError("the robot fell over")
        time.sleep(600)

    env = source(function=lambda: Scripted(act=act), subprocesses=True, action_masks=False)
    with closing(env.make(1)) as envs:
        envs.reset(ONE)
        with pytest.raises(RunError, match="OSError: the robot fell over"):
            envs.step(ONE)
        envs.send(ONE - 1)
        worker = envs.workers[0].process
        worker.stdin.close()  # as the parent's end would
        worker.stdin = None
        assert worker.wait(60) == 0


def picture(env):
    with closing(env.camera(1)) as camera:
        camera.reset(ONE)
        for _ in range(3):
            camera.step(ONE)
        assert camera.pictures.dtype == np.uint8
        return camera.pictures[0]


FRAME = np.arange(31 * 45).reshape(31, 45, 1).repeat(3, 2).astype(np.uint8)


@pytest.mark.parametrize(
    "frame", [FRAME[..., 0], FRAME / 255, FRAME * 1.0, np.dstack([FRAME, FRAME[..., 0]]), FRAME.transpose(2, 0, 1)]
)
def test_any_frame_is_shown_whole(frame):
    np.testing.assert_array_equal(picture(scripted(draw=lambda: frame)), FRAME)


def test_a_renderer_that_fails_later_leaves_its_last_frame():
    frames = iter([FRAME * 0, np.full((9, 9), 7, np.uint8), None])
    np.testing.assert_array_equal(picture(scripted(draw=frames.__next__)), np.full(FRAME.shape, 7))


@pytest.mark.parametrize("draw", [lambda: None, lambda: "text", lambda: 1 / 0])
def test_without_frames_every_part_of_the_observation_is_shown(draw):
    space = Dict(board=Box(0, 2, (5, 5), int), depth=Box(-9, 9, (20, 20)), x=Box(-1, 1, (4,)))
    shown = picture(scripted(space, look=space.sample, draw=draw))
    assert shown.shape == (20, 60, 3) and all(part.std((0, 1)).any() for part in np.split(shown, 3, 1))
