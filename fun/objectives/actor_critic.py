"""Advantages, and the losses of an actor and its critic."""

import torch
from torch import Tensor


@torch.no_grad()
def generalised_advantage(reward: Tensor, value: Tensor, next_value: Tensor, discount: Tensor, trace: Tensor) -> Tensor:
    """GAE: A_t = δ_t + discount_t · trace_t · A_{t+1}. All are [T, …].

    `discount` is 0 where the return ends. `trace` is λ, and 0 where step t + 1 belongs to another episode.
    """
    advantage = reward + discount * next_value - value
    rows, carried = advantage.unbind(), (discount * trace).unbind()
    for t in reversed(range(len(rows) - 1)):
        rows[t].addcmul_(carried[t], rows[t + 1])
    return advantage


def policy_gradient_loss(score: Tensor, advantage: Tensor) -> Tensor:
    """Descending this ascends A_t · score_t: log π(a_t) for a policy, the transition cosine for a Manager."""
    return -(advantage.detach() * score).mean()


def clipped_loss(log_ratio: Tensor, advantage: Tensor, clip_range: float) -> Tensor:
    """PPO's: no gain from moving π(a_t) further than `clip_range` from the policy that acted, relatively."""
    ratio = log_ratio.exp()
    return -torch.minimum(ratio * advantage, ratio.clamp(1 - clip_range, 1 + clip_range) * advantage).mean()


def value_loss(value: Tensor, target: Tensor) -> Tensor:
    return (value - target).square().mean()


@torch.no_grad()
def explained_variance(value: Tensor, advantage: Tensor) -> Tensor:
    """1 for a perfect critic, 0 for a constant one, and 0 where the returns do not vary."""
    total = (value + advantage).var(correction=0)
    return torch.where(total > 0, 1 - advantage.var(correction=0) / total, 0)
