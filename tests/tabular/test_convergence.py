import numpy as np
import pytest

from fun.envs.finite.mdp import relative_error
from fun.envs.finite.problems import random_problem
from fun.errors import UserError
from fun.tabular.convergence import ConvergenceStudy
from fun.tabular.learner import Learner, Level
from fun.tabular.policies import Boltzmann, EpsilonGreedy, NaturalActor, frozen, swinging
from fun.tabular.sampling import BEST_ACTION, NEXT_ACTION, play


@pytest.fixture
def study(configure):
    def run(settings):
        report = ConvergenceStudy(configure(*settings.split())).run()
        return report, {claim.name for claim in report.claims if not claim.holds}

    return run


@pytest.mark.parametrize(
    "settings",
    [
        "steps=1e8 low=sarsa exploration=epsilon_greedy",
        "steps=1e8 low=actor_critic",
        "steps=1e8 high=td0",
        "steps=1e8 low=frozen",
        "steps=4e8 levels=3",
        "steps=2e7 problem=random reward_sum=discounted",
    ],
)
def test_the_top_level_converges(study, settings):
    report, failed = study(settings)
    assert not failed
    assert report.figures["q_error_final"] < 0.02


def test_a_poor_low_level_leaves_the_top_far_from_the_optimum_and_that_is_not_judged(study):
    report, _ = study("steps=1e7 low=frozen")
    assert report.figures["q_error"] > 0.5
    assert "q_error" not in {claim.name for claim in report.claims}


def test_the_optimum_is_not_judged_where_ties_below_leave_it_open(study):
    report, _ = study("steps=1e5 problem=CliffWalking")
    assert "q_error" not in {claim.name for claim in report.claims}
    assert "all but tie" in report.notes[0]


def test_a_constant_step_size_fails(study):
    _, failed = study("steps=1e8 step_size=0.5 step_decay=0")
    assert {"q_error", "q_error_final", "settled", "flat_q_error"} <= failed


def test_a_low_level_that_swings_in_doubling_phases_fails(study):
    _, failed = study("steps=5e7 low=swinging")
    assert {"q_error_final", "settled"} <= failed


def test_it_fails_even_when_the_top_level_catches_up_with_the_last_swing(study):
    _, failed = study(f"steps={2**27 - 10**6} low=swinging step_decay=0.6")
    assert failed == {"settled"}


def test_a_seed_fixes_the_result(study):
    first, again, other = (study(f"steps=1e5 seed={seed}")[0].figures["q_error"] for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize("target", [BEST_ACTION, NEXT_ACTION])
def test_q_learning_finds_the_optimum_and_sarsa_the_value_of_its_policy(target):
    problem, rng = random_problem(5, 3, 2, 1, seed=0), np.random.default_rng(0)
    mdp, policy = problem.mdp(0.8), rng.dirichlet(np.ones(3), size=5)
    levels = [Level(frozen(policy[None]), target, 0.8)]
    learner = Learner(problem, levels, rng, step_size=1, step_decay=0.7, restart=0.5, discounted_sum=False)
    learner.learn_until(2_000_000)
    exact = {BEST_ACTION: mdp.optimal_q(), NEXT_ACTION: mdp.backup(mdp.values(policy))}
    assert relative_error(learner.top_table(), exact.pop(target)) < 0.01
    assert relative_error(learner.top_table(), *exact.values()) > 0.1


@pytest.mark.parametrize("target", [BEST_ACTION, NEXT_ACTION])
def test_the_compiled_loop_does_what_its_python_does(target, monkeypatch):
    def learned(loop):
        monkeypatch.setattr("fun.tabular.learner.play", loop)
        problem, rng = random_problem(5, 3, 2, 2, seed=0), np.random.default_rng(0)
        levels = [Level(EpsilonGreedy(0.75), target, 0.8)] * 3
        learner = Learner(problem, levels, rng, step_size=1, step_decay=0.7, restart=0.5, discounted_sum=True)
        learner.learn_until(3000)
        return [learner.q(level) for level in range(3)]

    for fast, slow in zip(learned(play), learned(play.py_func), strict=True):
        assert fast.any()
        np.testing.assert_allclose(fast, slow)


@pytest.mark.parametrize("policy", [EpsilonGreedy(0.75), Boltzmann(1, 0.25), NaturalActor(1, 0.25)])
def test_exploration_fades(policy):
    q = np.array([[[1.0, 0.5]]])
    worse = [policy(q, np.full(q.shape, visits), 0)[0, 0, 1] for visits in (0, 100, 10**6)]
    assert worse[0] > worse[1] > worse[2] > 0
    assert worse[0] > 0.3 and worse[2] < 1e-4


def test_the_actor_moves_in_small_steps_where_boltzmann_jumps():
    q, visits = np.array([[[1.0, 0.0]]]), np.full((1, 1, 2), 100)
    actor, boltzmann = NaturalActor(1, 0.25), Boltzmann(1, 0.25)
    actor(q, visits, 0)
    assert actor(1 - q, visits + 1, 0).argmax() == 0
    assert boltzmann(1 - q, visits + 1, 0).argmax() == 1


def test_swings_double_in_length():
    policy = swinging("+", "-")
    assert "".join(policy(None, None, steps) for steps in range(1, 16)) == "+--++++--------"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ("gamma=0", "gamma"),
        ("gamma=1", "gamma"),
        ("gamma=-0.5", "gamma"),
        ("high_gamma=1.5", "high_gamma"),
        ("levels=1", "levels"),
        ("problem=taxi map=x.txt", "problem=maze"),
        ("problem=CartPole-v1", "Choose from maze, random, FrozenLake"),
        ("gamma=0.9999 levels=3 steps=10", "One decision"),
        ("gamma=0.99 levels=3", "steps="),
    ],
)
def test_impossible_settings_are_refused(configure, settings, message):
    with pytest.raises(UserError, match=message):
        ConvergenceStudy(configure(*settings.split()))


def test_three_levels_refuse_a_large_map(configure, map_file):
    path = map_file("G" + "." * 19 + ("\n" + "." * 20) * 19)
    with pytest.raises(UserError, match="limit is 1024 states, not 1600"):
        ConvergenceStudy(configure(f"map={path}", "levels=3"))
