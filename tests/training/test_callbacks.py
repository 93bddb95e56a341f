import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fun.errors import RunError, UserError
from fun.training import Callback, callback_runner
from tests.support import TINY, assert_identical, contents, episodes, games, newest, run, summary


def using(name, **settings):
    pairs = "".join(f",{key}:{value}" for key, value in settings.items())
    return f"callbacks=[{{_target_:tests.training.test_callbacks.{name}{pairs}}}]"


class Counter(Callback):
    def __init__(self, stop_after):
        self.stop_after, self.seen = stop_after, {"updates": 0, "episodes": 0}

    def after_update(self, update):
        self.seen["updates"] += 1
        self.seen["episodes"] += len(update.episodes)
        update.log({"mine/episodes": self.seen["episodes"], "mine/loss": update.metrics["loss/total"]})
        if self.seen["updates"] == self.stop_after:
            update.stop()

    def state_dict(self):
        return self.seen

    def load_state_dict(self, saved):
        self.seen = saved


class Raises(Callback):
    def __init__(self, at):
        if at < 1:
            raise ValueError("at must be positive")
        self.at = at

    def after_update(self, update):
        if update.steps == self.at:
            raise KeyError("typo")

    def state_dict(self):
        return {"unreadable": np.zeros(1)}


def test_a_callback_sees_every_update_over_a_resume_and_stops_all_processes(tmp_path):
    settings = [*TINY, "env.num_envs=6", "env.groups=2", using("Counter", stop_after=5)]
    assert run(tmp_path, *settings, "steps=72")["stopped_by"] is None
    stopped = run(tmp_path, "steps=1e6")
    assert stopped == summary(tmp_path) and stopped["finished"] and stopped["stopped_by"].endswith(".Counter")
    assert (stopped["steps"], stopped["ranks"]) == (5 * 36, 2)
    logged = EventAccumulator(str(tmp_path)).Reload().Scalars("mine/episodes")
    assert len(logged) == 5 and logged[-1].value == len(episodes(tmp_path))
    assert {row["env"] for row in episodes(tmp_path)} == set("012345")


def test_a_stopped_run_stays_stopped_until_it_is_given_other_steps(tmp_path):
    stopped = run(tmp_path, *TINY, using("Counter", stop_after=1), "steps=240")
    before = contents(tmp_path)
    assert run(tmp_path) == stopped and contents(tmp_path) == before
    further = run(tmp_path, "steps=72")
    assert (further["steps"], further["stopped_by"]) == (72, None)


def test_a_callback_that_raises_loses_no_training(tmp_path, capsys):
    with pytest.raises(RunError, match=r"Raises failed: KeyError: 'typo'. The run was saved"):
        run(tmp_path / "cut", *TINY, using("Raises", at=48), "steps=96")
    assert newest(tmp_path / "cut")["steps"] == 48 and "Raises is not saved" in capsys.readouterr().err
    run(tmp_path / "cut")
    run(tmp_path / "whole", *TINY, "steps=96")
    assert_identical(newest(tmp_path / "cut")["learner"], newest(tmp_path / "whole")["learner"])
    assert games(tmp_path / "cut") == games(tmp_path / "whole")


def test_a_callback_that_cannot_be_made_leaves_no_folder(tmp_path):
    with pytest.raises(UserError, match=r"Cannot make the callback .*Raises: ValueError: at must be positive"):
        run(tmp_path / "run", *TINY, using("Raises", at=0))
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("signalled", [None, 0, 2])
def test_a_signal_to_any_rank_ends_long_work_and_all_go_on_together(signalled, monkeypatch):
    barrier, posted, done, exchanges = threading.Barrier(3, timeout=20), [None] * 3, [], [0] * 3
    monkeypatch.setattr(callback_runner, "SIGNALS", own := threading.local())

    class Slow(Callback):
        def after_update(self, update):
            for _ in range(10):
                update.keep_alive()
                done.append(True)

    plugin = SimpleNamespace(target=SimpleNamespace(path="Slow"), build=Slow)
    config = SimpleNamespace(callbacks=[plugin], eval_every=None, clip_every=None)

    def rank(index):
        def gather(value):
            posted[index] = value
            barrier.wait()
            values = list(posted)
            barrier.wait()
            exchanges[index] += 1
            if index == signalled and exchanges[index] == 3:
                own.stop_signal = signal.SIGTERM
            return values

        own.stop_signal = None
        ranks = SimpleNamespace(leader=0, gather=gather, from_leader=lambda work: index or work())
        runner = callback_runner.CallbackRunner(config, ranks)
        return runner.wait_for_leader() if index else runner.after_update(SimpleNamespace)

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(rank, range(3))) == [callback_runner.Verdict()] * 3
    assert len(done) == (10 if signalled is None else 3) and len(set(exchanges)) == 1
