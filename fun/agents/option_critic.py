"""Option-Critic (Bacon et al. 2017) as an advantage actor-critic, on the flat baseline's LSTM."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from fun.agents.base import Inputs, Metrics, Rollout
from fun.agents.flat import OneLSTMAgent
from fun.config import OptionCriticConfig
from fun.envs.interface import Spaces
from fun.nets.layers import orthogonal
from fun.nets.lstm import LSTMState


class OptionState(NamedTuple):
    lstm: LSTMState
    option: Tensor  # the running one, one-hot [1, B, options]


class OptionOutputs(NamedTuple):
    logits: Tensor
    option: Tensor  # one-hot
    q: Tensor  # per option
    stop: Tensor  # per option, the chance β that it ends on arriving here


class OptionCriticAgent(OneLSTMAgent):
    config: OptionCriticConfig

    def __init__(self, config: OptionCriticConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        self.policies = orthogonal(nn.Linear(self.lstm.size, config.options * spaces.actions), gain=0.01)
        self.termination = orthogonal(nn.Linear(self.lstm.size, config.options), gain=0.01)
        self.critic = orthogonal(nn.Linear(self.lstm.size, config.options), gain=0.1)

    def initial_state(self, envs: int) -> OptionState:
        return OptionState(self.lstm.initial_state(envs), torch.zeros(1, envs, self.config.options, device=self.device))

    def draw_noise(self, steps: int, envs: int, generator: torch.Generator, explore: bool = True) -> Tensor:
        """A uniform number for the termination, then a random option where ε strikes, and -1 elsewhere."""
        stop, strike, pick = torch.rand(3, steps, envs, generator=generator, device=self.device)
        random_option = (pick * self.config.options).floor()
        return torch.stack([stop, torch.where(strike < self.config.option_epsilon * explore, random_option, -1)], -1)

    def forward(self, inputs: Inputs, state: OptionState) -> tuple[OptionOutputs, OptionState]:
        hidden, lstm_state = self.remember(inputs, state.lstm)
        q, stop = self.critic(hidden), self.termination(hidden).sigmoid()
        uniform, random_option = inputs.noise.split(1, -1)
        choice = torch.where(random_option < 0, q.argmax(-1, keepdim=True), random_option)
        successors = (choice == torch.arange(q.shape[-1], device=q.device)).float()
        stops, begins = uniform < stop, (inputs.age == 0).unsqueeze(-1)
        options = [state.option[0]]
        for t in range(len(hidden)):
            ends = begins[t] | (stops[t] * options[-1]).any(-1, keepdim=True)
            options.append(torch.where(ends, successors[t], options[-1]))
        option = torch.stack(options[1:])
        logits = (self.policies(hidden).unflatten(-1, (q.shape[-1], -1)) * option.unsqueeze(-1)).sum(-2)
        return OptionOutputs(logits, option, q, stop), OptionState(lstm_state, option[-1:])

    def values(self, outputs: OptionOutputs) -> dict[str, Tensor]:
        return {"extrinsic": (outputs.q * outputs.option).sum(-1)}

    def _value_of_choosing(self, q: Tensor) -> Tensor:
        return torch.lerp(q.amax(-1, keepdim=True), q.mean(-1, keepdim=True), self.config.option_epsilon)

    def loss(self, rollout: Rollout) -> tuple[Tensor, Metrics]:
        config, metrics = self.config, Metrics()
        now, then = rollout.before_and_after(self(rollout.inputs, rollout.state)[0])
        on_arrival = (torch.lerp(then.q, self._value_of_choosing(then.q), then.stop) * now.option).sum(-1)
        advantage, critic_loss = self.critic_loss(
            "extrinsic",
            rollout,
            rollout.reward,
            config.discount,
            self.values(now)["extrinsic"],
            on_arrival,
            metrics,
        )
        # An option should end where it is worse than choosing anew by more than the margin.
        arriving = torch.cat([rollout.state.option, now.option[:-1]]) * (rollout.inputs.age[:-1] > 0).unsqueeze(-1)
        gain = (now.q - self._value_of_choosing(now.q) + config.termination_margin).detach()
        metrics["loss/termination"] = termination_loss = (now.stop * gain * arriving).sum(-1).mean()
        metrics["policy/option_termination"] = (now.stop * arriving).sum(-1).mean()
        return self.actor_loss(now.logits, rollout.action, advantage, metrics) + critic_loss + termination_loss, metrics
