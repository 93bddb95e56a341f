import pytest
import torch
from optree import tree_map

from fun.objectives.directions import unit
from tests.agents.batches import agent_and_inputs, loss_of, outputs_and_targets
from tests.support import TINY, trainer_of

PLAIN = ["agent.normalise_advantages=false", "agent.horizons=3", "agent.goal_epsilon=0.2", "rollout=14"]
STRONG = ["agent.control_weight=0.6", "agent.follow_weight=0.8", "agent.optimism=0.3"]


def agent_and_second_rollout(*overrides):
    """The second rollout starts with full windows."""
    trainer = trainer_of(*TINY, *PLAIN, *overrides)
    trainer.collector.collect(0)
    return trainer.agent, trainer.collector.collect(1).rollout


def cos(first, second):
    return torch.cosine_similarity(first, second, 0) if first.any() and second.any() else torch.tensor(0.0)


def literal_loss(agent, rollout):
    """The whole loss, step by step and env by env, with λ = 1."""
    config, (steps, envs), c = agent.config, rollout.action.shape, 3
    outputs, _ = agent(rollout.inputs, rollout.state)
    values, final_values = agent.values(outputs), agent.values(rollout.final)
    manager, before, age = outputs.managers[0], rollout.state.managers[0], rollout.inputs.age

    def latent(t, env):
        return (manager.latent[t, env] if t >= 0 else before.origins[t, env]).detach()

    def goal(t, env):
        return manager.goal[t, env] if t >= 0 else before.goals[t, env]

    def reached(t, env):
        return rollout.final.managers[0].latent[t, env] if rollout.ended[t, env] else latent(t + 1, env)

    def followed(t, env, whose):
        lags = range(min(c, age[t, env] + 1))
        return sum(cos(reached(t, env) - latent(t - i, env), goal(t - i, whose).detach()) for i in lags) / c

    def intrinsic(t, env):
        return config.alpha * (followed(t, env, env) - config.contrastive_reward * followed(t, env, env ^ 1))

    def extrinsic(t, env):
        return rollout.reward[t, env]

    def full_return(critic, reward, discount, t, env):
        if rollout.died[t, env]:
            return reward(t, env)
        if rollout.ended[t, env]:
            return reward(t, env) + discount * final_values[critic][t, env].detach()
        rest = full_return(critic, reward, discount, t + 1, env) if t + 1 < steps else values[critic][-1, env].detach()
        return reward(t, env) + discount * rest

    total = 0
    for t in range(steps):
        for env in range(envs):
            errors = [
                full_return(critic, reward, discount, t, env) - values[critic][t, env]
                for critic, reward, discount in [
                    ("manager_extrinsic", extrinsic, config.manager_discount),
                    ("worker_extrinsic", extrinsic, config.discount),
                    ("worker_intrinsic", intrinsic, config.discount),
                ]
            ]
            total += config.value_weight * sum(error**2 for error in errors)
            end = next(u for u in range(t, steps) if u == t + c - 1 or u == steps - 1 or rollout.ended[u, env])
            total -= (errors[0].detach() + config.optimism) * cos(reached(end, env) - latent(t, env), goal(t, env))
            policy = torch.distributions.Categorical(logits=outputs.logits[t, env])
            total -= (errors[1] + errors[2]).detach() * policy.log_prob(rollout.action[t, env])
            total -= config.entropy_weight * policy.entropy()
            if config.control_weight:
                effects = agent.stack[0].effects - agent.stack[0].effects.mean(0)
                effects = effects / (effects.norm() / len(effects) ** 0.5)
                start = t - min(c, t, age[t, env])
                pushed = effects[rollout.action[start:t, env]].sum(0)
                total -= config.control_weight * cos(manager.latent[t, env] - manager.latent[start, env], pushed)
                foreign = manager.order[t, env ^ 1]
                u, w = outputs.worker.action_embeddings[t, env], agent.worker.embed_goal(foreign)
                own = agent.worker.embed_goal(manager.order[t, env]).detach()
                along = config.spare_own_policy * own * (own @ w) / (own @ own)
                obeying = (u @ (w - along) + (u @ along).detach()).softmax(0)
                total -= config.follow_weight * obeying @ (effects.detach() @ foreign)
    return total / (steps * envs)


@pytest.mark.parametrize(
    "losses",
    [STRONG, [*STRONG, "agent.spare_own_policy=true"], ["experiment=published_losses"]],
    ids=["ours", "sparing", "published"],
)
def test_the_loss_and_its_gradient_against_a_literal_loop(losses):
    settings = ["agent.gae_lambda=1", "agent.alpha=0.7", "agent.discount=0.9", "agent.manager_discount=0.97"]
    agent, rollout = agent_and_second_rollout(*losses, *settings)
    assert rollout.died.any() and (rollout.ended & ~rollout.died).any() and rollout.reward.any()
    fast, slow = loss_of(agent, rollout)[0], literal_loss(agent, rollout)
    torch.testing.assert_close(fast, slow)
    torch.testing.assert_close(*(torch.autograd.grad(loss, list(agent.parameters())) for loss in (fast, slow)))


def loss_terms(agent, rollout):
    """Each level's share of the loss, by the level's name."""
    (outputs, targets, metrics), terms = outputs_and_targets(agent, rollout), {}
    for level, name in enumerate(agent.names):
        own = {key: value for key, value in targets.returns.items() if key.rpartition("_")[0] == name}
        terms[name] = agent.critic_loss(outputs, targets._replace(returns=own), metrics) + (
            agent.manager_loss(level - 1, rollout, outputs, targets, metrics)
            if level
            else agent.actor_loss(rollout, outputs, targets, metrics) + agent.follow_loss(rollout, outputs, metrics)
        )
    torch.testing.assert_close(sum(terms.values()), agent.loss(rollout, outputs, targets)[0])
    return terms, metrics


def parts_reached(agent, loss):
    gradients = torch.autograd.grad(loss, list(agent.parameters()), retain_graph=True, materialize_grads=True)
    reached = [name for (name, _), gradient in zip(agent.named_parameters(), gradients, strict=True) if gradient.any()]
    return {".".join(name.split(".")[: 2 if name.startswith("managers") else 1]) for name in reached}


@pytest.mark.parametrize("rule", ["transition", "gaussian"])
def test_each_levels_loss_trains_that_level_and_the_perception_alone(rule):
    agent, rollout = agent_and_second_rollout("agent.horizons=[2,4]", f"agent.goal_rule={rule}")
    terms, _ = loss_terms(agent, rollout)
    assert parts_reached(agent, terms["worker"]) == {"perception", "worker"}
    assert parts_reached(agent, terms["manager"]) == {"perception", "managers.0"}
    assert parts_reached(agent, terms["manager_2"]) == {"perception", "managers.1"}


def test_non_feudal_lets_the_workers_gradient_through_and_has_no_transition_gradient():
    agent, rollout = agent_and_second_rollout("experiment=non_feudal")
    terms, metrics = loss_terms(agent, rollout)
    assert "managers.0" in parts_reached(agent, terms["worker"]) and metrics["loss/manager"] == 0


def test_a_pure_feudal_worker_does_not_learn_from_the_tasks_reward():
    agent, rollout = agent_and_second_rollout("experiment=pure_feudal")
    paid, richer = (loss_terms(agent, rollout._replace(reward=rollout.reward + bonus))[0] for bonus in (0, 1))
    assert paid["worker"] == richer["worker"] and paid["manager"] != richer["manager"]


def test_an_absolute_goal_is_compared_with_the_place_reached():
    agent, rollout = agent_and_second_rollout("experiment=absolute_goals", "agent.horizons=1")
    now, then = rollout.before_and_after(agent(rollout.inputs, rollout.state)[0])
    expected = torch.cosine_similarity(then.managers[0].latent, now.managers[0].goal, -1).mean()
    metrics = loss_of(agent, rollout)[1]
    torch.testing.assert_close([metrics["manager/cosine"], metrics["worker/intrinsic_reward"]], [expected] * 2)


def test_a_gaussian_manager_ascends_the_log_density_of_its_draw():
    agent, inputs = agent_and_inputs("experiment=gaussian_goals")
    rule, intent = agent.stack[0].rule, unit(torch.randn(45, 4, 8)).requires_grad_()
    goal, deviation = rule.explore(intent, inputs.noise[:, :, 0]), 0.5 / 8**0.5
    assert (goal - intent).std().item() == pytest.approx(deviation, rel=0.1)
    density = torch.distributions.Normal(intent, deviation).log_prob(goal).sum() * deviation**2
    ours = rule.score(intent, goal, None, None).sum()
    torch.testing.assert_close(*(torch.autograd.grad(score, intent) for score in (ours, density)))


@pytest.mark.parametrize("normalised", [False, True])
def test_the_policy_is_u_times_the_embedded_sum_of_the_last_c_goals(normalised):
    agent, inputs = agent_and_inputs(f"agent.normalise_goal_sum={normalised}", "agent.goal_epsilon=0.2")
    outputs, _ = agent(inputs, agent.initial_state(4))
    goals = outputs.managers[0].goal
    torch.testing.assert_close(goals.norm(dim=-1), torch.ones(45, 4))
    for t in range(45):
        for env in range(4):
            summed = goals[t - min(9, inputs.age[t, env]) : t + 1, env].sum(0)
            w = agent.worker.embed_goal.weight @ (summed / summed.norm() if normalised else summed)
            torch.testing.assert_close(outputs.logits[t, env], outputs.worker.action_embeddings[t, env] @ w)


def test_learning_from_a_foreign_order_leaves_the_policy_under_the_own_order_alone():
    agent, inputs = agent_and_inputs()
    worker, outputs = agent.worker, agent(inputs, agent.initial_state(4))[0]
    u, own = outputs.worker.action_embeddings, outputs.managers[0].order
    foreign = unit(own + unit(torch.randn_like(own)))
    logits = worker.scores_sparing(u, foreign, spared=own)
    torch.testing.assert_close(logits, worker.scores(u, foreign))
    stepped = u + torch.autograd.grad(logits, u, torch.randn_like(logits))[0]
    torch.testing.assert_close(worker.scores(stepped, own), outputs.logits)
    assert (worker.scores(stepped, foreign) - logits).abs().mean() > 0.05


def test_no_goal_means_no_preference():
    agent, inputs = agent_and_inputs()
    assert not agent(inputs, agent.initial_state(4), steer=torch.zeros_like)[0].logits.any()


def test_epsilon_replaces_that_share_of_goals_with_random_directions():
    agent, inputs = agent_and_inputs("agent.goal_epsilon=0.25", steps=300)
    manager = agent(inputs, agent.initial_state(4))[0].managers[0]
    replaced = (manager.goal != manager.intent).any(-1)
    assert replaced.float().mean() == pytest.approx(0.25, abs=0.04) and manager.goal[replaced].mean(0).norm() < 0.15
    assert trainer_of(*TINY, "rollout=200").collector.collect(0).rollout.inputs.noise.any()  # by default too


def test_a_higher_managers_goals_reach_the_actions():
    agent, inputs = agent_and_inputs("experiment=three_levels")
    noise = inputs.noise.clone()
    noise[:, :, 1] = unit(torch.ones(8))
    plain, steered = (agent(given, agent.initial_state(4))[0] for given in (inputs, inputs._replace(noise=noise)))
    assert not torch.allclose(plain.logits, steered.logits, atol=1e-4)


@pytest.mark.parametrize("envs", [1, 2])
def test_a_single_env_shows_no_sign_of_a_dead_manager(envs):
    """Paired with itself, it would have no spread of goals, no shift of the policy, and two equal rewards."""
    agent, rollout = agent_and_second_rollout(f"env.num_envs={envs}")
    signs = {"manager/goal_spread", "worker/policy_shift", "worker/intrinsic_reward_swapped"}
    assert signs & loss_of(agent, rollout)[1].keys() == (signs if envs > 1 else set())


def test_a_single_envs_worker_is_still_paid_for_following():
    agent, rollout = agent_and_second_rollout("env.num_envs=1", "agent.contrastive_reward=true")
    now, then = rollout.before_and_after(agent(rollout.inputs, rollout.state)[0])
    assert {stream.name: stream.reward for stream in agent.streams(rollout, now, then, {})}["worker_intrinsic"].any()


def test_a_still_screen_earns_nothing_and_keeps_the_gradient_small():
    agent, rollout = agent_and_second_rollout()
    age = torch.arange(15).view(15, 1).expand(15, 4)
    still = rollout.inputs._replace(observation=torch.ones_like(rollout.inputs.observation), age=age)
    nothing = tree_map(torch.zeros_like, (rollout.ended, rollout.died))
    loss, metrics = loss_of(agent, rollout._replace(inputs=still, ended=nothing[0], died=nothing[1]))
    assert metrics["worker/intrinsic_reward"] == 0 and metrics["manager/cosine"] == 0
    assert all(gradient.abs().max() < 10 for gradient in torch.autograd.grad(loss, list(agent.parameters())))
