"""FeUdal Networks: the Manager and the Worker, and what each learns from."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fun.agents.base import Agent, Inputs, Metrics, Rollout
from fun.agents.manager import Manager
from fun.config import FeudalConfig
from fun.envs.interface import Spaces
from fun.nets.layers import orthogonal
from fun.nets.lstm import DilatedLSTM, LSTMState
from fun.objectives.actor_critic import policy_gradient_loss
from fun.objectives.directions import unit
from fun.objectives.feudal import intrinsic_reward, latent_ahead, transition_cosine
from fun.objectives.windows import last, window_sum


class FeudalState(NamedTuple):
    manager: LSTMState
    worker: LSTMState
    latents: Tensor
    goals: Tensor


class FeudalOutputs(NamedTuple):
    logits: Tensor
    latent: Tensor
    goal: Tensor
    manager_value: Tensor
    extrinsic_value: Tensor
    intrinsic_value: Tensor


class Worker(nn.Module):
    def __init__(self, width, extra_inputs, actions, embedding):
        super().__init__()
        self.lstm = DilatedLSTM(width + extra_inputs, width)
        self.phi = orthogonal(nn.Linear(width, embedding, bias=False), gain=(width / embedding) ** 0.5)
        self.action_embedding = orthogonal(nn.Linear(width, actions * embedding), gain=0.1)
        self.critic = orthogonal(nn.Linear(width, 1))
        self.intrinsic_critic = orthogonal(nn.Linear(2 * width, 1))

    def forward(self, seen, goal, age, state):
        hidden, state = self.lstm(seen, age, state)
        w = self.phi(goal).unsqueeze(-2)
        u = self.action_embedding(hidden).unflatten(-1, (-1, w.shape[-1]))
        return (u * w).sum(-1), self.critic(hidden).squeeze(-1), self.intrinsic_critic(torch.cat([hidden, goal], -1)).squeeze(-1), state


class FeudalAgent(Agent):
    config: FeudalConfig

    def __init__(self, config: FeudalConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        self.manager = Manager(config.width, self.extra_inputs, config.dilation, config.horizon)
        self.worker = Worker(config.width, self.extra_inputs, spaces.actions, config.embedding)

    def initial_state(self, envs: int) -> FeudalState:
        window = torch.zeros(self.config.horizon - 1, envs, self.config.width, device=self.device)
        return FeudalState(self.manager.lstm.initial_state(envs), self.worker.lstm.initial_state(envs), window, window.clone())

    def draw_noise(self, steps, envs, generator):
        direction = unit(torch.randn(steps, envs, self.config.width, generator=generator, device=self.device))
        return direction * (torch.rand(steps, envs, 1, generator=generator, device=self.device) < self.config.goal_epsilon)

    def forward(self, inputs: Inputs, state: FeudalState):
        c = self.config.horizon
        percept = self.perceive(inputs)
        latent = self.manager.latent(percept)
        goal, manager_value, manager_state = self.manager(self.with_extra_inputs(latent, inputs), inputs.age, state.manager)
        goal = torch.where(inputs.noise.any(-1, keepdim=True), inputs.noise, goal)
        goals = torch.cat([state.goals, goal.detach()])
        latents = torch.cat([state.latents, latent.detach()])
        summed = window_sum(goals, inputs.age, c)
        logits, ve, vi, worker_state = self.worker(self.with_extra_inputs(percept, inputs), unit(summed), inputs.age, state.worker)
        return FeudalOutputs(logits, latent, goal, manager_value, ve, vi), FeudalState(manager_state, worker_state, last(latents, c - 1), last(goals, c - 1))

    def loss(self, rollout: Rollout) -> tuple[Tensor, Metrics]:
        config = self.config
        now, then = rollout.before_and_after(self(rollout.inputs, rollout.state)[0])
        ri = intrinsic_reward(torch.cat([rollout.state.latents, now.latent]), torch.cat([rollout.state.goals, now.goal]), then.latent, rollout.inputs.age[:-1], config.horizon)
        am, lm, mm = self.critic_loss("manager", rollout, rollout.reward, config.manager_discount, now.manager_value, then.manager_value)
        ae, le, me = self.critic_loss("extrinsic", rollout, rollout.reward, config.discount, now.extrinsic_value, then.extrinsic_value)
        ai, li, mi = self.critic_loss("intrinsic", rollout, config.alpha * ri, config.discount, now.intrinsic_value, then.intrinsic_value)
        cos = transition_cosine(now.latent, latent_ahead(then.latent, rollout.ended, config.horizon), now.goal)
        lt = policy_gradient_loss(cos, am)
        la, ma = self.actor_loss(now.logits, rollout.action, ae + ai)
        return lm + le + li + lt + la, mm | me | mi | ma | {"loss/transition": lt, "manager/cosine": cos.mean(), "worker/intrinsic_reward": ri.mean()}
