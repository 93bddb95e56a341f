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
