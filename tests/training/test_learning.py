import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from fun.settings.compose import load_config
from tests.support import TINY, assert_identical, episodes, games, newest, run, summary


@pytest.mark.parametrize("agent", ["fun", "lstm", "dlstm", "option_critic"])
def test_the_agent_learns_a_small_task(agent, tmp_path):
    # Ignoring the cue scores 0.25.
    assert run(tmp_path, "env=compass", "env.radius=4", f"agent={agent}", "steps=8e4")["return_mean"] > 0.9


@pytest.mark.parametrize(
    "settings",
    [TINY, ["env.num_envs=4", "env.max_frames=100", "agent.width=16", "agent.normalise_observations=false"]],
)
def test_a_seed_gives_the_same_numbers_on_any_number_of_threads(settings, tmp_path):
    for name, seed, threads in [("first", 1, 1), ("again", 1, 2), ("other", 2, 1)]:
        run(tmp_path / name, *settings, "steps=240", f"seed={seed}", f"threads={threads}")
    assert_identical(newest(tmp_path / "first")["learner"], newest(tmp_path / "again")["learner"])
    assert games(tmp_path / "first") == games(tmp_path / "again") != []
    first, other = (newest(tmp_path / name)["learner"]["agent"] for name in ("first", "other"))
    assert not any(first[name].equal(other[name]) for name in first if name.endswith("weight"))


def test_the_run_folder_tells_the_whole_run(tmp_path):
    result = run(tmp_path, *TINY, "steps=2400", "log_every=1200")
    rows = episodes(tmp_path)
    assert result == summary(tmp_path) and result["steps"] == 2400 and result["episodes"] == len(rows) > 100
    assert result["return_mean"] == pytest.approx(sum(float(row["return"]) for row in rows[-100:]) / 100)
    assert 2400 - 4 * 9 < sum(int(row["length"]) for row in rows) <= 2400
    assert {"fun", "commit", "torch"} <= set(result["versions"]) and result["protocol"]["radius"] == 3
    assert newest(tmp_path)["format"] == 4 and "radius: 3" in (tmp_path / "config.yaml").read_text()
    events = EventAccumulator(str(tmp_path)).Reload()
    tags = ["score/return", "loss/policy", "loss/manager", "policy/entropy", "gradient_norm/total"]
    tags += [f"explained_variance/{critic}" for critic in ("manager_extrinsic", "worker_extrinsic", "worker_intrinsic")]
    tags += ["worker/intrinsic_reward_swapped", "worker/policy_shift", "manager/goal_spread"]
    tags += ["manager/control", "worker/progress"]
    for tag in [*tags, "worker/intrinsic_reward", "manager/cosine", "train/steps_per_second"]:
        assert [point.step for point in events.Scalars(tag)] == [1200, 2400]
    assert b"radius: 3" in events.Tensors("config")[0].tensor_proto.string_val[0]


def test_the_papers_preset(tmp_path):
    fun, lstm = (load_config("train", ["experiment=paper", f"agent={agent}"]) for agent in ("fun", "lstm"))
    assert (fun.rollout, fun.optimizer, fun.env.colour, fun.agent.discount) == (400, "rmsprop", True, 0.95)
    ours = ("control_weight", "follow_weight", "optimism", "pool_inputs", "layer_norm", "contrastive_reward")
    assert fun.agent.width == 256 and not any(getattr(fun.agent, name) for name in ours)
    assert (lstm.rollout, lstm.agent.hidden, lstm.agent.previous_action) == (40, 316, True)
    assert run(tmp_path, "experiment=paper", "env.num_envs=1", "steps=400")["finished"]


def test_the_papers_search_draws_from_its_ranges_by_seed():
    draws = [load_config("train", ["experiment=paper_search", f"seed={seed}"]) for seed in (0, 1, 2, 0)]
    assert draws[0] == draws[3] and len({draw.lr for draw in draws}) == len({draw.agent.alpha for draw in draws}) == 3
    assert all(10**-4.5 <= draw.lr <= 10**-3.5 and 1e-4 <= draw.agent.entropy_weight <= 1e-3 for draw in draws)
