from contextlib import closing

import av
import numpy as np
import pytest
import torch
from PIL import Image

from fun.acting.episodes import first_episodes
from fun.acting.player import Player
from fun.analysis.trained import load_trained
from fun.analysis.video.charts import WIDTH, Readings
from fun.envs.tasks.maps import AGENT, TARGET
from fun.errors import UserError
from tests.analysis.helpers import command, file_size_limit
from tests.support import TINY, config_of, toy


@pytest.mark.parametrize("name", ["game.mp4", "game.GIF"])
def test_the_video_has_a_colour_frame_for_each_step_of_evals_episode(name, pong_run, tmp_path):
    result = command("video", run=pong_run, out=tmp_path / name, seed=3)
    scores = command("eval", run=pong_run, episodes=1, seed=3)
    assert (result["return"], result["length"]) == (scores["return_mean"], scores["length_mean"])
    with av.open(tmp_path / name) as video:
        frames = [frame.to_ndarray(format="rgb24").astype(int) for frame in video.decode()]
    assert len(frames) == result["length"] > 30 and frames[-1].shape == (420, 320 + WIDTH, 3)
    assert frames[-1][300, 100] == pytest.approx([144, 72, 17], abs=12)  # Pong's court
    assert list(tmp_path.iterdir()) == [tmp_path / name]


def test_a_place_that_cannot_be_written_is_named(compass_run):
    with pytest.raises(UserError, match="Cannot write"):
        command("video", run=compass_run, out=compass_run / "config.yaml/game.mp4")


@pytest.mark.parametrize("name", ["a:b.mp4", "video.gif"])
def test_a_failed_write_gives_one_line_and_keeps_the_old_video(name, compass_run, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    command("video", run=compass_run, out=name)
    whole = (tmp_path / name).read_bytes()
    capfd.readouterr()
    for limit in (1000, len(whole) - 1):
        with file_size_limit(limit), pytest.raises(UserError, match=f"^Cannot write {name}: File too large.$"):
            command("video", run=compass_run, out=name)
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [whole] and not capfd.readouterr().err


def test_the_colour_twin_plays_the_same_game():
    config = config_of("env.game=breakout", "env.sticky_actions=0.25", "env.max_frames=400").env
    with closing(config.camera(1)) as camera:
        seen = camera.reset(np.array([5]))
        for action in np.random.default_rng(0).integers(4, size=(250, 1)):
            before, seen = seen, camera.step(action).observation
            small = np.asarray(Image.fromarray(camera.pictures[0]).convert("L").reduce(2), int)
            assert np.abs(small - before[0, ..., -1]).max() < 20


@pytest.mark.parametrize("task", ["compass", "t_maze", "non_match", "water_maze"])
def test_a_tasks_reward_is_where_its_picture_says(task):
    config, random = config_of(f"env={task}", *["env.radius=2"] * (task == "compass")).env, np.random.default_rng(0)
    camera, paid, actions = config.camera(8), 0, config.spaces().action.n
    camera.reset(np.arange(8))
    for _ in range(150):
        step = camera.step(random.integers(actions, size=8))
        for picture in camera.pictures[step.reward > 0]:
            agent, target = (np.argwhere(picture[..., 1] == colour[1]) for colour in (AGENT, TARGET))
            gaps = np.maximum(target.min(0) - agent.max(0), agent.min(0) - target.max(0))
            assert gaps.max() <= 2  # side by side
            paid += 1
    assert paid > 3


@pytest.mark.parametrize("env", [toy("Sampled", space="grey"), toy("Sampled", space="dict"), ["env=windy_maze"]])
def test_an_env_that_cannot_draw_itself_shows_its_observations(env):
    with closing(config_of(*env).env.camera(2)) as camera:
        camera.reset(np.arange(2))
        camera.step(np.zeros(2, int))
        assert camera.pictures.dtype == np.uint8 and camera.pictures.shape[::3] == (2, 3) and camera.pictures.std() > 0


def test_an_env_that_can_draw_itself_does():
    config = config_of("env=gym", "env.id=ALE/Pong-v5", "+env.kwargs.obs_type=ram").env
    with closing(config.camera(1)) as camera:
        camera.reset(np.arange(1))
        assert camera.look().shape == (1, 210, 160, 3)


def test_the_charts_show_the_papers_intrinsic_reward(trained_run):
    agent, config, _ = load_trained(trained_run(*TINY, "env.radius=20", "agent.horizons=[3]", "steps=24"))
    readings, latents, goals = Readings(agent), [], []
    for t, moment in enumerate(first_episodes(Player(agent, config.env.make(1), 1, False), [0], False, 9)):
        latents.append(moment.outputs.managers[0].latent[0, 0])
        goals.append(moment.outputs.managers[0].goal[0, 0])
        terms = [torch.cosine_similarity(latents[t] - latents[t - i], goals[t - i], 0) for i in (1, 2, 3) if i <= t]
        assert readings.take(moment.outputs)["intrinsic reward"] == pytest.approx(float(sum(terms)) / 3, abs=1e-5)
    assert t == 8
