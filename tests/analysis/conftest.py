import pytest

from tests.support import TINY, run

# Games of 40 steps.
PONG = ["env.num_envs=2", "env.groups=1", "env.max_frames=160", "env.noop_max=8", "agent.width=8", "rollout=4"]


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory):
    """Gives the folder of a run with these settings. Tests share it, so they must not change it."""
    made = {}

    def train(*overrides):
        if overrides not in made:
            made[overrides] = tmp_path_factory.mktemp("run")
            run(made[overrides], *overrides)
        return made[overrides]

    return train


@pytest.fixture
def compass_run(trained_run):
    return trained_run(*TINY, "steps=240")


@pytest.fixture
def pong_run(trained_run):
    return trained_run(*PONG, "agent.normalise_observations=false", "steps=8")
