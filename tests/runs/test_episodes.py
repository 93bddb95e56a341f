import csv
import re

import numpy as np
import pytest

from fun.errors import UserError
from fun.runs.episodes import EpisodeRow, EpisodeWriter, cut_episodes, read_episodes
from fun.runs.score import counted, mean_of

ROWS = [
    EpisodeRow(20, 0.5, 3.0, 10, 0, {}),
    EpisodeRow(20, 0.5, -1.5, 10, 1, {}),
    EpisodeRow(44, 1.0, 7.0, 12, 1, {"is_success": 1.0}),
    EpisodeRow(120, 2.0, 0.0, 50, 0, {"is_success": 0.25}),
]
SAVED_AGAIN = {
    "as written": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "quotes": lambda text: re.sub(r"[^,\n]+", r'"\g<0>"', text),
    "sorted": lambda text: "".join([(lines := text.splitlines(True))[0], *lines[:0:-1]]),
    "no last newline": str.rstrip,
    "blank lines": lambda text: text.replace("\n", "\n\n,,,,,\n"),
    "half a line": lambda text: text + "160,2.5,1",
    "half a number": lambda text: text + "160,2.5,1,20,0,-",
}


@pytest.fixture
def path(tmp_path):
    writer = EpisodeWriter()
    for row in ROWS:
        writer.append(tmp_path / "episodes.csv", [row])
    return tmp_path / "episodes.csv"


@pytest.mark.parametrize("how", SAVED_AGAIN)
def test_a_file_that_was_saved_again_reads_and_goes_on_the_same(path, how):
    written = path.read_text()
    path.write_bytes(SAVED_AGAIN[how](written).encode())
    episodes = read_episodes(path)
    np.testing.assert_equal(episodes[:4], np.array([row[:4] for row in ROWS]).T)
    np.testing.assert_equal(episodes.info, {"is_success": [np.nan, np.nan, 1, 0.25]})
    cut_episodes(path, last_step=44)
    EpisodeWriter().append(path, ROWS[3:])
    assert path.read_bytes() == written.encode()


def test_a_file_may_be_saved_again_between_two_rows(tmp_path):
    writer, path = EpisodeWriter(), tmp_path / "episodes.csv"
    writer.append(path, ROWS[:1])
    path.write_text("note,return,step,seconds,length\nmine,3,20,0.5,10")
    writer.append(path, ROWS[1:2])
    assert path.read_text() == "note,return,step,seconds,length,env\nmine,3,20,0.5,10,\n,-1.5,20,0.500,10,1\n"


def test_any_key_of_info_comes_back_and_stays_one_cell_of_text(path):
    info = {"return": 1.0, "=1+1": 2.0, 'a;=b,"c"\r\n': 3.0, "größe %41": 4.0}
    EpisodeWriter().append(path, [EpisodeRow(200, 3.0, 9.0, 40, 0, info)])
    episodes = read_episodes(path)
    assert {key: episodes.info[key][-1] for key in info} == info
    assert episodes.returns[-1] == 9
    assert all(re.fullmatch(r"[a-z][\w.%]+", name) for name in next(csv.reader(path.read_text().splitlines())))


@pytest.mark.parametrize(("old", "new", "message"), [(",", ";", "with commas"), ("-1.5", "x", "return is not a")])
def test_a_damaged_file_is_refused_and_left_alone(path, old, new, message):
    path.write_text(damaged := path.read_text().replace(old, new))
    with pytest.raises(UserError, match=message):
        cut_episodes(path, 1000)
    assert path.read_text() == damaged


def score_curve(steps, lengths, returns, num_envs):
    """The score once each episode has ended, with all others that end at its step."""
    ends = np.searchsorted(steps, steps, "right")
    return np.array([mean_of(returns[counted(steps[:end], lengths[:end], num_envs)]) for end in ends])


def test_the_episodes_that_end_first_do_not_stand_for_all():
    # Of four envs, one wins twice before the others' time is up.
    steps, lengths, returns = np.array([[40, 10, 1], [80, 10, 1], *[[400, 100, 0]] * 3, [480, 100, 0]], float).T
    np.testing.assert_allclose(score_curve(steps, lengths, returns, 4), [np.nan, np.nan, 0.4, 0.4, 0.4, 1 / 3])


def test_the_score_moves_again_after_a_resume_with_new_episodes():
    # The second env's first episode is dropped at step 100.
    steps, lengths = np.array([[20, 10], [120, 10], [160, 30]]).T
    assert counted(steps, lengths, num_envs=2).tolist() == [1, 2]


def test_under_way_the_score_is_the_mean_of_the_last_hundred_even_if_an_episode_never_ends():
    returns = np.random.default_rng(0).normal(size=300)
    steps, lengths = 2 * np.arange(1, 301), np.ones(300)
    curve = score_curve(steps, lengths, returns, num_envs=2)
    assert np.isnan(curve[:99]).all()
    np.testing.assert_allclose(curve[99:], [returns[end - 100 : end].mean() for end in range(100, 301)])
    assert counted(steps, lengths, 2).tolist() == list(range(200, 300))
