"""Every kind of observation and action, through the whole trainer."""

import pytest

from tests.cued import cued
from tests.support import assert_identical, run, toy, trainer_of

SMALL = ["agent.width=16", "env.num_envs=16", "rollout=10", "lr=0.01", "agent.entropy_weight=0.002"]


@pytest.mark.parametrize(
    ("agent", "sees", "does", "masked"),
    [
        ("fun", "dict", "box", False),
        ("fun", "grid", "choices", True),
        ("fun", "floats", "switches", False),
        ("lstm", "vector", "box", False),
        ("lstm", "dict", "choice", True),
        ("option_critic", "vector", "choices", True),
    ],
)
def test_it_learns_and_takes_only_allowed_actions(agent, sees, does, masked, tmp_path):
    result = run(tmp_path, *cued(sees, does, masked), f"agent={agent}", *SMALL, "steps=12000")
    # Ignoring the cue earns at most 0.625 with continuous actions, and 0.8 with the help of a mask.
    assert result["return_mean"] > (0.78 if does == "box" else 0.88)


def test_faint_floats_within_wide_bounds_are_learned(tmp_path):
    result = run(tmp_path, *toy("Halves", high=255), *SMALL, "agent.discount=0", "steps=3200")
    assert result["return_mean"] > 0.95


@pytest.mark.parametrize("kwargs", [{"high": 255}, {"low": -1e4, "high": 1e4}, {"reuse": True}], ids=str)
def test_neither_wide_bounds_nor_a_reused_buffer_change_an_update(kwargs):
    plain, other = trainer_of(*toy("Halves")), trainer_of(*toy("Halves", **kwargs))
    for trainer in (plain, other):
        trainer.learn(trainer.collect())
    assert_identical(other.learner.weights, plain.learner.weights)
