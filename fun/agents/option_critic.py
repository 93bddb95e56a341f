"""Option-Critic (Bacon et al. 2017) as an advantage actor-critic, on the flat baseline's LSTM."""

from typing import Annotated, NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from fun.agents.experience import Inputs, Metrics, Rollout, Targets
from fun.agents.flat import FlatConfig, OneLSTMAgent
from fun.envs.spaces import Spaces
from fun.nets.layers import orthogonal
from fun.nets.lstm import LSTMState
from fun.objectives.batches import without_last_step
from fun.settings.schema import Fraction, NonNegative


class OptionCriticConfig(FlatConfig):
    options: Annotated[int, Field(ge=1, le=1024)]
    option_epsilon: Fraction
    termination_margin: NonNegative


class OptionState(NamedTuple):
    lstm: LSTMState
    option: Tensor  # the running one, one-hot [1, B, options]


class OptionOutputs(NamedTuple):
    logits: Tensor
    hidden: Tensor
    option: Tensor  # one-hot
    q: Tensor  # per option
    stop: Tensor  # per option, the chance β that it ends on arriving here


class OptionCriticAgent(OneLSTMAgent):
    Config = OptionCriticConfig
    config: OptionCriticConfig

    def __init__(self, config: OptionCriticConfig, spaces: Spaces) -> None:
        super().__init__(config, spaces)
        self.policies = orthogonal(nn.Linear(self.lstm.size, config.options * self.head.size), gain=0.01)
        self.termination = orthogonal(nn.Linear(self.lstm.size, config.options), gain=0.01)
        self.critic = orthogonal(nn.Linear(self.lstm.size, config.options), gain=0.1)

    def initial_state(self, envs: int) -> OptionState:
        return OptionState(self.lstm.initial_state(envs), torch.zeros(1, envs, self.config.options, device=self.device))

    def draw_noise(self, steps: int, envs: int, generator: torch.Generator, explore: bool = True) -> Tensor:
        """A uniform number for the termination, then a random option where ε strikes, and -1 elsewhere."""
        stop, strike, pick = torch.rand(3, steps, envs, generator=generator, device=self.device)
        random_option = (pick * self.config.options).floor()
        return torch.stack([stop, torch.where(strike < self.config.option_epsilon * explore, random_option, -1)], -1)

    def exported_noise(self, calm: Tensor, uniform: Tensor) -> Tensor:
        return torch.stack([uniform, calm[..., 1]], -1)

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
        logits = self._logits(hidden, option, inputs.action_mask)
        return OptionOutputs(logits, hidden, option, q, stop), OptionState(lstm_state, option[-1:])

    def _logits(self, hidden: Tensor, option: Tensor, mask: Tensor | None) -> Tensor:
        scores = self.policies(hidden).unflatten(-1, (option.shape[-1], -1))
        return self.head((scores * option.unsqueeze(-1)).sum(-2), mask)

    def values(self, outputs: OptionOutputs) -> dict[str, Tensor]:
        return {"extrinsic": (outputs.q * outputs.option).sum(-1)} | self.novelty_values(outputs.hidden)

    def _value_of_choosing(self, q: Tensor) -> Tensor:
        return torch.lerp(q.amax(-1, keepdim=True), q.mean(-1, keepdim=True), self.config.option_epsilon)

    def next_values(self, now: OptionOutputs, then: OptionOutputs) -> dict[str, Tensor]:
        on_arrival = (torch.lerp(then.q, self._value_of_choosing(then.q), then.stop) * now.option).sum(-1)
        return self.values(then) | {"extrinsic": on_arrival}

    def targets(self, rollout: Rollout, now: OptionOutputs, then: OptionOutputs) -> tuple[Targets, Metrics]:
        targets, metrics = super().targets(rollout, now, then)
        return targets._replace(extra={"option": now.option}), metrics

    def loss(self, rollout: Rollout, outputs: OptionOutputs, targets: Targets) -> tuple[Tensor, Metrics]:
        # After a pass of PPO, the weights might choose other options than those that acted.
        acted, mask = targets.extra["option"], without_last_step(rollout.inputs.action_mask)
        outputs = outputs._replace(option=acted, logits=self._logits(outputs.hidden, acted, mask))
        loss, metrics = super().loss(rollout, outputs, targets)
        # An option should end where it is worse than choosing anew by more than the margin.
        before = torch.cat([rollout.state.option, outputs.option[:-1]])
        arriving = before * (rollout.inputs.age[:-1] > 0).unsqueeze(-1)
        gain = (outputs.q - self._value_of_choosing(outputs.q) + self.config.termination_margin).detach()
        metrics["loss/termination"] = termination_loss = (outputs.stop * gain * arriving).sum(-1).mean()
        metrics["policy/option_termination"] = (outputs.stop * arriving).sum(-1).mean()
        return loss + termination_loss, metrics
