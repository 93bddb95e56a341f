import torch
from gymnasium.spaces import Discrete
from optree import tree_map

from fun.agents import make_agent
from fun.agents.experience import Inputs
from fun.envs.spaces import Spaces, vector
from tests.support import config_of, random_ages


def agent_and_inputs(*overrides, steps=45, envs=4):
    """A small agent, and random inputs with resets at random places."""
    torch.manual_seed(0)
    settings = ["env=compass", "agent.width=8", "agent.previous_action=true", "agent.previous_reward=true"]
    agent = make_agent(config_of(*settings, *overrides).agent, Spaces(vector(5), Discrete(3)))
    noise = agent.draw_noise(steps, envs, torch.Generator().manual_seed(0))
    age, _ = random_ages(steps - 1, envs, chance=0.06)
    return agent, Inputs(torch.randn(steps, envs, 5), age, torch.randint(3, age.shape), torch.randn(age.shape), noise)


def outputs_and_targets(agent, rollout):
    now, then = rollout.before_and_after(agent(rollout.inputs, rollout.state)[0])
    with torch.no_grad():
        return now, *agent.targets(rollout, tree_map(torch.Tensor.detach, now), then)


def loss_of(agent, rollout):
    """The loss of a first pass, with all metrics."""
    outputs, targets, described = outputs_and_targets(agent, rollout)
    loss, metrics = agent.loss(rollout, outputs, targets)
    return loss, described | metrics
