import pytest
import torch

from tests.agents.variants import VARIANTS
from tests.cued import cued
from tests.support import TINY, games, newest, run

pytestmark = pytest.mark.cuda
PONG = ["env.num_envs=4", "env.max_frames=200", "rollout=12"]
SMALL = ["env.num_envs=8", "agent.width=8", "rollout=6"]
OTHERS = [
    [*PONG, "algorithm=ppo"],
    [*PONG, "agent.channels=[32,64]", "agent.residual_blocks=1"],
    [*PONG, "imitation.lookahead=12", "hold_chance=0.05", "experiment=explore"],
    [*SMALL, *cued("dict", "box"), "algorithm=ppo", "algorithm.minibatches=2"],
    [*SMALL, *cued("floats", "switches"), "agent=lstm"],
    [*SMALL, *cued("grid", "choices", masked=True)],
]


@pytest.mark.parametrize("settings", [PONG, *OTHERS, *([*TINY, *variant] for variant in VARIANTS)], ids=lambda s: s[-1])
def test_graphs_equal_eager_execution(settings, tmp_path):
    for graphs in ("false", "true"):
        common = ["device=cuda", "env.groups=2", "steps=480", "lr_final_fraction=0.1"]
        result = run(tmp_path / graphs, *settings, *common, f"cuda_graphs={graphs}")
        assert result["cuda_graphs"] == (graphs == "true")
    assert games(tmp_path / "true") == games(tmp_path / "false") != []
    torch.testing.assert_close(newest(tmp_path / "true")["learner"], newest(tmp_path / "false")["learner"])


@pytest.mark.parametrize("graphs", [False, True])
def test_it_learns(graphs, tmp_path):
    settings = ["env=compass", "env.radius=4", "steps=6e4", "device=cuda", f"cuda_graphs={graphs}"]
    assert run(tmp_path, *settings)["return_mean"] > 0.9


def test_a_run_moves_between_the_gpu_and_the_cpu(tmp_path):
    for updates, device in [(6, "cuda"), (12, "cpu"), (18, "cuda")]:
        result = run(tmp_path, *TINY, f"steps={24 * updates}", f"device={device}", "cuda_graphs=true")
        assert (result["device"] == "cpu") == (device == "cpu")
        assert newest(tmp_path)["learner"]["updates"] == updates
