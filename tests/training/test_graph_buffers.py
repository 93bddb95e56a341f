"""What a CUDA graph does to its arguments and results, on a CPU: they are the same tensors at every call."""

import pytest
import torch
from optree import tree_map

from fun.system import graphs
from fun.system.ranks import Ranks
from fun.training.collector import Collector
from fun.training.learner import Learner
from tests.cued import cued
from tests.support import TINY, assert_identical, trainer_of


class FixedBuffers:
    def __init__(self, function):
        self.function, self.arguments = function, None

    def __call__(self, *arguments):
        if self.arguments is None:
            self.arguments = tree_map(torch.clone, arguments)
            self.result = self.function(*self.arguments)
            return self.result
        tree_map(torch.Tensor.copy_, self.arguments, arguments)
        fresh = self.function(*self.arguments)
        with torch.inference_mode():
            tree_map(torch.Tensor.copy_, self.result, tree_map(torch.clone, fresh))
        return self.result


@pytest.mark.parametrize(
    "settings",
    [
        [*TINY, "algorithm=ppo", "algorithm.minibatches=2"],
        [*TINY, "agent=option_critic", "experiment=grids"],
        [*cued("dict", "box"), "env.num_envs=4", "agent.width=8", "rollout=5", "mean_value=2"],
        [*TINY, "experiment=explore", "imitation.lookahead=6", "algorithm=ppo", "hold_chance=0.02"],
    ],
    ids=["minibatches", "novelty", "dict", "imitation"],
)
def test_reused_buffers_change_no_update(settings, monkeypatch):
    monkeypatch.setattr(graphs, "Graphed", FixedBuffers)
    states = []
    for graphed in (False, True):
        trainer = trainer_of(*settings)
        trainer.learner = Learner(trainer.agent, trainer.config, torch.float32, Ranks(), graphed)
        trainer.collector = Collector(trainer.agent, trainer.config, trainer.envs, 2, 1, graphed)
        trainer.collector.reset(0)
        metrics = [trainer.learn(trainer.collect()) for _ in range(6)]
        states.append((metrics, trainer.learner.state_dict()))
    assert_identical(*states)
