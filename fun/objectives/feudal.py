"""What FuN's two levels are paid for. Action a_t leads from latent s_t to `next_latent[t]`."""

import torch
from torch import Tensor

from fun.objectives.directions import cosine, inverse_length, unit
from fun.objectives.windows import lagged


@torch.no_grad()
def intrinsic_reward(latents: Tensor, goals: Tensor, next_latent: Tensor, age: Tensor, horizon: int) -> Tensor:
    """What a_t earns: r^I_{t+1} = (1/c) Σ_{i=0..c−1} cos(s_{t+1} − s_{t−i}, g_{t−i}).

    `latents` and `goals` are timelines. K sets of goals [steps, K, B, d] share the work, and give [T, K, B].
    """
    steps, directions, followed = age.shape[0], unit(goals), []
    for lag in range(horizon):
        moved = next_latent - lagged(latents, steps, lag)
        weight = inverse_length(moved) * (age >= lag)
        followed.append(torch.linalg.vecdot(moved[:, None], lagged(directions, steps, lag)) * weight[:, None])
    return torch.stack(followed).mean(0)


@torch.no_grad()
def latent_ahead(next_latent: Tensor, ended: Tensor, horizon: int) -> Tensor:
    """s_{t+c}, or the last latent there is where the episode or the rollout ends sooner, as [T, B, d]."""
    steps = ended.shape[0]
    now = torch.arange(steps, device=ended.device).unsqueeze(1)
    next_end = torch.where(ended, now, steps - 1).flip(0).cummin(0).values.flip(0)
    reached = torch.minimum(now + horizon - 1, next_end)
    return next_latent[reached, torch.arange(ended.shape[1], device=ended.device)]


def transition_cosine(latent: Tensor, ahead: Tensor, goal: Tensor) -> Tensor:
    """cos(s_{t+c} − s_t, g_t), with a gradient in the goal alone."""
    return cosine((ahead - latent).detach(), goal)
