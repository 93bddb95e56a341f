import shutil

import numpy as np
import pytest
import torch

from fun.acting.player import Player
from fun.analysis.goals.inspection import verdict
from fun.analysis.goals.recording import FrameStore
from fun.analysis.goals.studies import occupancy, peaks, subgoal_votes, typical_goals
from fun.analysis.trained import load_trained
from fun.envs.tasks.maps import SIDE
from fun.objectives.directions import unit
from tests.analysis.helpers import Parsed, command


def test_votes_against_a_plain_loop(compass_run):
    latents, goals = torch.randn(2, 40, 8, generator=torch.Generator().manual_seed(0))
    expected = np.zeros(40, int)
    for t in range(39):
        fits = {f: torch.cosine_similarity(latents[f] - latents[t], goals[t], 0) for f in range(t + 1, min(t + 6, 40))}
        if max(fits.values()) > 0:
            expected[max(fits, key=fits.get)] += 1
    assert subgoal_votes(load_trained(compass_run).agent, latents, goals, lookahead=5).tolist() == expected.tolist()


def test_peaks_keep_their_distance():
    assert peaks(np.array([0, 3, 5, 4, 0, 0, 2, 0, 1]), count=4, apart=3) == [2, 6]
    assert peaks(np.array([0, 1, 0, 3, 0, 2]), count=2, apart=1) == [3, 5]


def test_a_held_goal_comes_from_each_cluster():
    pool = unit(torch.eye(8)[[0] * 30 + [1] * 5 + [2] * 5] + 0.02 * torch.randn(40, 8))
    assert sorted(typical_goals(pool, 3).argmax(1).tolist()) == [0, 1, 2]
    assert len(typical_goals(pool[:1].repeat(5, 1), 3)) == 1


def test_the_store_gives_back_pictures_and_their_background(tmp_path):
    pictures = np.full((9, 4, 9, 3), 7, np.uint8)
    pictures[range(9), 1, range(9)] = 200
    with (tmp_path / "store").open("w+b") as file:
        store = FrameStore(file)
        for picture in pictures:
            store.append(picture)
        assert np.array_equal(store.pictures([8, 2]), pictures[[8, 2]]) and (store.background() == 7).all()


def test_the_map_shows_where_a_held_goal_leads(compass_run):
    agent, config, _ = load_trained(compass_run)
    agent.worker.scores = lambda _, order: 100 * order[..., :4]  # goal i means action i
    camera, background = config.env.camera(3), np.zeros((SIDE, SIDE, 3))
    east = occupancy(Player(agent, camera, 3, False), camera, background, torch.eye(8)[1], 0, False, 99)
    centres = ((np.arange(7) + 0.5) * SIDE / 7).astype(int)
    expected = np.zeros((7, 7))
    expected[3, 3:6] = 1 / 3
    assert east.length == 3 and east.share[np.ix_(centres, centres)] == pytest.approx(expected)


@pytest.mark.parametrize(("source", "max_steps"), [("compass_run", 1), ("pong_run", 30)])
def test_the_page_stands_alone_and_keeps_a_name_as_text(source, max_steps, request, tmp_path):
    folder = shutil.copytree(request.getfixturevalue(source), tmp_path / "<script>=1")
    command("inspect", run=folder, episodes=1, reliance_episodes=2, held_goals=2, max_steps=max_steps)
    page = Parsed(folder / "inspect.html")
    assert "The goals of <script>=1" in page.texts and "script" not in page.tags and "goal reliance" in page.texts
    assert [source[:15] for source in page.sources] == ["data:image/png;"] * 3
    text = " ".join(page.texts).lower()
    assert "goal reliance is unknown" in text and f"cut off after {max_steps} steps" in text
    assert not any(claim in text for claim in ("waypoint", "sub-polic", "sub-goal"))


def test_a_reliance_that_may_be_zero_is_no_evidence():
    relies = [verdict({"goal_reliance": 0.2, "goal_reliance_interval": [low, 0.5]})[0] for low in (-0.1, 0, 0.1)]
    assert relies == [False, False, True]
