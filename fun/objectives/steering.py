"""Making goals something that the Worker can follow, and does.

An action moves the latent in the direction E[a]: its encoding times `effects` [encoding, d].
"""

import torch
from torch import Tensor

from fun.objectives.directions import cosine


def scaled_effects(effects: Tensor) -> Tensor:
    """With a mean square length of 1."""
    return effects * effects.square().sum(-1).mean().clamp_min(1e-12).rsqrt()


def control_cosine(latent: Tensor, effects: Tensor, previous_encoding: Tensor, age: Tensor, horizon: int) -> Tensor:
    """cos(s_t − s_{t−k}, E[a_{t−k}] + … + E[a_{t−1}]), as [T, B]. k is c, or as far as episode and rollout go back."""
    steps, envs = (torch.arange(size, device=age.device) for size in age.shape)
    start = steps[:, None] - age.minimum(steps[:, None]).clamp_max(horizon)
    taken = previous_encoding.cumsum(0)
    return cosine(latent - latent[start, envs], (taken - taken[start, envs]) @ effects)


def expected_progress(expected_encoding: Tensor, effects: Tensor, order: Tensor) -> Tensor:
    """Σ_a π(a) E[a] · order, with a gradient in the policy alone."""
    return torch.linalg.vecdot(expected_encoding, (order @ effects.T).detach())
