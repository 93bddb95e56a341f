import copy

import pytest
import torch
from optree import tree_map

from fun.acting.player import Player
from fun.agents import Replay
from fun.nets.moments import RunningMoments
from fun.objectives.batches import without_last_step
from fun.system.ranks import Ranks
from fun.training.learner import Learner
from fun.training.optimizers import MUON_STEP, NEWTON_SCHULZ_STEPS, RMSProp, orthogonalised
from tests.agents.batches import loss_of
from tests.agents.variants import VARIANTS
from tests.cued import cued
from tests.support import TINY, toy, trainer_of


def test_an_update_is_torchs_clipping_and_adam_on_the_schedule():
    settings = ["optimizer=adam", "lr=0.01", "lr_final_fraction=0.5", "max_grad_norm=0.01", "normalise_rewards=false"]
    trainer = trainer_of(*TINY, *settings)
    twin = copy.deepcopy(trainer.agent)
    optimizer = torch.optim.Adam(twin.parameters(), eps=1e-5)
    for step, (progress, lr) in enumerate([(0, 0.01), (0.5, 0.0075), (1, 0.005)]):
        experience = trainer.collector.collect(step)
        twin.load_state_dict(trainer.agent.state_dict())
        optimizer.zero_grad()
        loss_of(twin, experience.rollout)[0].backward()
        norm = torch.nn.utils.clip_grad_norm_(twin.parameters(), 0.01)
        optimizer.param_groups[0]["lr"] = lr
        optimizer.step()
        metrics = trainer.learner.update(experience.rollout, experience.past_return, progress)
        assert norm > 0.01
        torch.testing.assert_close(metrics["gradient_norm/total"], norm)
        torch.testing.assert_close(list(trainer.agent.parameters()), list(twin.parameters()))


def test_muon_is_torchs_on_the_hidden_matrices_and_adam_on_the_rest():
    trainer = trainer_of(*TINY, "optimizer=muon", "lr=0.01")
    learner, twin = trainer.learner, dict(copy.deepcopy(trainer.agent).named_parameters())
    hidden = [name for name in twin if name.endswith("weight") and ("lstm" in name or "perception" in name)]
    settings = {"weight_decay": 0, "momentum": 0.9, "nesterov": False, "adjust_lr_fn": "match_rms_adamw"}
    optimizers = [
        torch.optim.Muon([twin[n] for n in hidden], 0.01 * MUON_STEP / 0.2, ns_steps=NEWTON_SCHULZ_STEPS, **settings),
        torch.optim.Adam([twin[name] for name in twin if name not in hidden], 0.01, eps=1e-5),
    ]
    first = learner.by_name(learner.weights.clone())
    for step in range(3):
        learner.update(*trainer.collector.collect(step)[:2], 0)
        for name, gradient in learner.by_name(learner.gradient).items():
            twin[name].grad = gradient.clone()
        for optimizer in optimizers:
            optimizer.step()
    for name, ours in learner.by_name(learner.weights).items():
        # torch's always orthogonalises in bfloat16.
        assert (ours - twin[name]).norm() <= (0.05 if name in hidden else 1e-4) * (ours - first[name]).norm(), name


def test_orthogonalising_evens_out_the_singular_values_and_leaves_zero_alone():
    torch.manual_seed(0)
    left, right = (torch.linalg.qr(torch.randn(size, 4))[0] for size in (9, 4))
    evened = left.T @ orthogonalised(left * torch.tensor([100.0, 30, 10, 3]) @ right.T) @ right
    torch.testing.assert_close(evened, torch.eye(4), rtol=0.35, atol=1e-4)
    assert not orthogonalised(torch.zeros(3, 5)).any()


def test_rmsprop_starts_at_one_and_has_epsilon_under_the_root():
    weights, gradient, lr = torch.zeros(1), torch.tensor([1e-3]), torch.tensor(0.1)
    optimizer = RMSProp(weights, [])
    optimizer.step(weights, gradient, lr, torch.tensor(0))
    assert weights.item() == pytest.approx(-1e-4 / (0.99 + 1e-8 + 1e-5) ** 0.5)
    optimizer.state["square"].zero_()
    optimizer.step(weights.zero_(), gradient, lr, torch.tensor(1))
    assert weights.item() == pytest.approx(-1e-4 / (1e-8 + 1e-5) ** 0.5)


def test_steps_too_small_for_bfloat16_still_add_up():
    trainer = trainer_of(*TINY, "precision=bfloat16", "lr=1e-6")
    name = "perception.first.weight"
    before = trainer.learner.state_dict()["agent"][name].clone()
    trainer.learner.update(*trainer.collector.collect(0)[:2], 0)
    after = trainer.learner.state_dict()["agent"][name]
    assert 0 < (after - before).abs().max() < 2e-6
    assert torch.equal(trainer.agent.get_parameter(name), after.bfloat16())


@pytest.mark.parametrize(
    "settings",
    [
        *([*TINY, *variant] for variant in VARIANTS),
        [*toy("Sampled", space="hwc"), "precision=bfloat16"],
        [*TINY[3:], *cued("dict", "box"), "algorithm=ppo", "algorithm.minibatches=2", "precision=bfloat16"],
        [*TINY[3:], *cued("grid", "choices", masked=True), "mean_value=2", "full_step_advantage=0.2"],
        [*TINY[3:], *cued("floats", "switches"), "agent.previous_reward=true", "agent.novelty_weight=1"],
        [*TINY, "hold_chance=0.1"],
    ],
    ids=lambda settings: settings[-1],
)
def test_acting_and_the_update_read_nothing_on_the_host(settings, monkeypatch):
    """A tensor on the meta device has no values, so any read of one raises."""
    # torch's fused Adam has a meta kernel only for a learning rate that is a number.
    monkeypatch.setattr(torch, "_fused_adam_", lambda *a, fused=torch._fused_adam_, **k: fused(*a, **k | {"lr": 1.0}))
    trainer = trainer_of(*settings)
    rollout, past_return = tree_map(lambda leaf: leaf.to("meta"), trainer.collector.collect(0)[:2])
    dtype = getattr(torch, trainer.setup["precision"])
    agent = trainer.agent.to("meta", torch.float32)
    for part in agent.modules():
        if isinstance(part, RunningMoments):
            part.double()
    one_step = tree_map(lambda leaf: leaf[:1], rollout.inputs)
    learner = Learner(agent, trainer.config, dtype, Ranks(), graphs=False)
    noise = torch.zeros(4, agent.head.size, device="meta")
    action, _, _ = Player(agent, None, 4, False).choose(one_step, rollout.state, noise)
    metrics = learner.update(rollout, past_return, 0)
    returns = {label: outlook.value for label, outlook in learner.first_pass(rollout)[1].outlooks.items()}
    replay = Replay(rollout.state, without_last_step(rollout.inputs), rollout.action, returns, rollout.reward[0])
    assert learner.imitate(replay)[0].is_meta
    assert action.is_meta and action.shape == rollout.action.shape[1:] and metrics["gradient_norm/total"].is_meta


@pytest.mark.parametrize(
    "settings",
    [
        *([*TINY, "rollout=40", *variant] for variant in VARIANTS),
        [*TINY, "rollout=10", "algorithm=ppo"],
        [*TINY, "agent=dlstm", "algorithm=ppo", "rollout=1"],
        [*toy("Sampled", space="hwc"), "rollout=10", "precision=bfloat16"],
        [*toy("Sampled", space="dict"), "rollout=10", "optimizer=adam"],
    ],
    ids=lambda settings: settings[-1],
)
def test_the_first_rollout_gives_a_gradient(settings):
    trainer = trainer_of(*settings)
    metrics = trainer.learner.update(*trainer.collector.collect(0)[:2], 0)
    assert metrics["gradient_norm/total"] > 0
