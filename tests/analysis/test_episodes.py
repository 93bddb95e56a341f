from contextlib import closing

import numpy as np
import pytest

from fun.acting.episodes import Series, play, play_episodes
from fun.acting.player import Player
from fun.acting.shrinking import ShrinkingEnvs
from fun.analysis.goals.reliance import ForeignCosine
from fun.analysis.trained import load_trained
from tests.analysis.parts import Uneven, own


@pytest.mark.parametrize(("count", "episodes"), [(12, 19), (40, 40)])
def test_finished_envs_stop_and_no_result_changes(count, episodes, trained_run):
    agent, config, _ = load_trained(trained_run(*own("Uneven", "agent.previous_action=true")))
    found = []
    for envs in (config.env.make(count), ShrinkingEnvs(lambda rows: config.env.make(len(rows)), count)):
        with closing(envs):
            before, cosines = Uneven.steps, ForeignCosine(agent)
            scores = play_episodes(Player(agent, envs, count, False), episodes, 0, False, 99, cosines)
            found.append((scores, cosines.mean, Uneven.steps - before))
    (whole, cosine, steps), (shrunk, shrunk_cosine, fewer_steps) = found
    np.testing.assert_equal(tuple(shrunk), tuple(whole))
    assert [info["length"] for info in shrunk.infos] == shrunk.lengths.tolist() and len(shrunk.lengths) == episodes
    assert shrunk_cosine == pytest.approx(cosine, abs=1e-5) and fewer_steps < 0.7 * steps


def test_series_that_take_turns_play_as_they_would_alone(trained_run):
    agent, config, _ = load_trained(trained_run(*own("Uneven", "agent.previous_action=true")))

    def series(seed):
        return Series(Player(agent, config.env.make(2), 2, False), 3, seed, False, 9)

    together, alone = play(series(0), series(1)), [*play(series(0)), *play(series(1))]
    np.testing.assert_equal(together, alone)
    assert alone[0].returns.tolist() != alone[1].returns.tolist()
