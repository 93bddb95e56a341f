"""Making goals something that the Worker can follow, and does.

`effects` [actions, d] holds the direction in which each action moves the latent.
"""

import torch
from torch import Tensor

from fun.objectives.directions import cosine


def centred_effects(raw: Tensor) -> Tensor:
    """Relative to the average action, and with a mean square length of 1."""
    effects = raw - raw.mean(0)
    return effects * effects.square().sum(-1).mean().clamp_min(1e-12).rsqrt()


def control_cosine(latent: Tensor, effects: Tensor, previous_action: Tensor, age: Tensor, horizon: int) -> Tensor:
    """cos(s_t − s_{t−k}, E[a_{t−k}] + … + E[a_{t−1}]), as [T, B]. k is c, or as far as episode and rollout go back."""
    steps, envs = (torch.arange(size, device=age.device) for size in age.shape)
    start = steps[:, None] - age.minimum(steps[:, None]).clamp_max(horizon)
    taken = (previous_action.unsqueeze(-1) == torch.arange(len(effects), device=age.device)).cumsum(0)
    return cosine(latent - latent[start, envs], (taken - taken[start, envs]).to(effects.dtype) @ effects)


def expected_progress(logits: Tensor, effects: Tensor, order: Tensor) -> Tensor:
    """Σ_a π(a) E[a] · order, with a gradient in the policy alone."""
    return torch.linalg.vecdot(logits.softmax(-1), (order @ effects.T).detach())
