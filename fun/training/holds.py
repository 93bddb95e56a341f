"""Exploration by random actions that are held for many steps (Dabney et al. 2021)."""

import torch
from torch import Tensor

from fun.nets.heads import ActionHead

SHORTEST, LONGEST = 10, 100  # steps; in between, the chance of lasting n steps or more is SHORTEST / n


class Holds:
    """Holds the noise from which the head chooses, so it suits every action space and obeys a mask."""

    def __init__(self, head: ActionHead, envs: int, chance: float, device: torch.device) -> None:
        self.head, self.chance = head, chance
        self.steps_left = torch.zeros(envs, device=device)
        self.noise = torch.zeros(envs, head.size, device=device)

    def apply(self, noise: Tensor, generator: torch.Generator) -> Tensor:
        """Rewrites the actions' noise [T, B, size] where a hold is on, and returns those places."""
        strike, luck = torch.rand(2, *noise.shape[:2], generator=generator, device=noise.device)
        spans = (SHORTEST / luck).clamp_max(LONGEST).floor() * (strike < self.chance)
        held = torch.empty_like(spans, dtype=torch.bool)
        for t, span in enumerate(spans):
            is_free = self.steps_left == 0
            self.noise = torch.where(is_free[:, None], self.head.holding_gain * noise[t], self.noise)
            steps = torch.where(is_free, span, self.steps_left)
            held[t], self.steps_left = steps > 0, (steps - 1).clamp_min(0)
            noise[t] = torch.where(held[t, :, None], self.noise, noise[t])
        return held
