"""Each example is trained by the command in its docstring, resumed and evaluated."""

import ast
import re
import shlex

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import fun
from examples.smooth_goals import SmoothGoals
from tests.support import ROOT, assert_identical, newest, run
from tests.test_layers import imported

EXAMPLES = sorted((ROOT / "examples").glob("*.py"))
SMALL = ["env.num_envs=4", "agent.width=8", "rollout=10", "lr_final_fraction=1", "log_every=40"]
# What shows that the example's own code ran.
TAGS = {
    "smooth_goals": "loss/turning",
    "change_bonus": "loss/value_change",
    "delayed_reward": "info/payments",
    "stop_at_score": "stop/held",
    "residual_net": "gradient_norm/perception",
}
every_example = pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)


def settings_of(example):
    return [*shlex.split(re.search("^fun train (.*)", example.read_text(), re.MULTILINE)[1]), *SMALL]


@every_example
def test_it_is_short_and_uses_only_documented_names(example):
    source, manual = example.read_text(), (ROOT / "docs/extending.md").read_text()
    assert len(source.splitlines()) < 40
    ours = [name.rpartition(".") for name in imported(source) if name.startswith("fun")]
    assert all(f"`{module}" in manual and re.search(rf"[`.]{name}`", manual) for module, _, name in ours)
    attributes = {node.attr for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Attribute)}
    assert not [name for name in attributes if name.startswith("_") and name != "__init__"]


@every_example
def test_it_is_trained_resumed_and_evaluated(example, tmp_path):
    settings = [*settings_of(example), "env.groups=2" if example.stem == "smooth_goals" else "env.groups=1"]
    run(tmp_path / "whole", *settings, "steps=400")
    run(tmp_path / "parts", *settings, "steps=200")
    run(tmp_path / "parts", "steps=400")
    assert_identical(newest(tmp_path / "parts")["learner"], newest(tmp_path / "whole")["learner"])
    assert f"examples.{example.stem}." in (tmp_path / "parts/config.yaml").read_text()
    assert EventAccumulator(str(tmp_path / "parts")).Reload().Scalars(TAGS[example.stem])[-1].step > 200
    assert fun.evaluate(tmp_path / "parts", episodes=2, device="cpu")["length_mean"] > 1


def test_the_own_perception_has_its_own_setting(tmp_path):
    run(tmp_path, *settings_of(ROOT / "examples/residual_net.py"), "steps=40")
    assert len(fun.load(tmp_path).agent.perception.network.blocks) == 3


def test_the_callback_stops_the_run(tmp_path):
    result = run(
        tmp_path,
        *settings_of(ROOT / "examples/stop_at_score.py")[:1],
        *SMALL,
        "env.radius=2",
        "callbacks=[{_target_:examples.stop_at_score.StopAtScore,score:0.5}]",
    )
    assert result["stopped_by"].endswith("StopAtScore") and result["return_mean"] >= 0.5 and result["steps"] < 1e5


def test_a_changed_loss_reaches_the_second_process(tmp_path):
    class Marked(SmoothGoals):
        def loss(self, rollout, outputs, targets):
            loss, metrics = super().loss(rollout, outputs, targets)
            return loss + 1e6 * self.worker.critics.extrinsic.bias.sum(), metrics

    settings = {"env": {"name": "compass", "groups": 2, "num_envs": 4}, "agent": {"_target_": Marked, "width": 8}}
    assert fun.train(**settings, steps=80, device="cpu", run_dir=tmp_path)["ranks"] == 2
    assert fun.train(steps=160, device="cpu", run_dir=tmp_path)["ranks"] == 2
    # With the stock agent in one of the two, the mean gradient would be half as large.
    logged = EventAccumulator(str(tmp_path)).Reload().Scalars("gradient_norm/worker")
    assert [point.value for point in logged] == pytest.approx([1e6, 1e6], rel=0.01)
    assert fun.evaluate(tmp_path, episodes=2, device="cpu")["checkpoint_steps"] == 160
