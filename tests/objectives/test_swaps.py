import pytest
import torch

from fun.objectives.swaps import policy_shift, swap_envs, swap_loss


@pytest.mark.parametrize(("envs", "sources"), [(1, [0]), (2, [1, 0]), (5, [1, 0, 3, 2, 0])])
def test_neighbours_swap(envs, sources):
    assert swap_envs(torch.arange(envs)[None]).tolist() == [sources]


def test_the_swap_loss_against_a_literal_loop():
    torch.manual_seed(0)
    logits, swapped, order = (torch.randn(3, 4, 5, requires_grad=True) for _ in range(3))
    slow = sum(
        (1 - torch.cosine_similarity(order[t, env], order[t, other], 0))
        * torch.nn.functional.cross_entropy(swapped[t, env], logits[t, other].softmax(0))
        for t in range(3)
        for env, other in enumerate([1, 0, 3, 2])
    )
    fast = swap_loss(logits, swapped, order)
    torch.testing.assert_close(fast, slow / 12)
    fast.backward()
    assert logits.grad is None and swapped.grad.any()


def test_the_policy_shift_is_the_total_variation():
    first, second = torch.tensor([[0.7, 0.2, 0.1], [0.2, 0.2, 0.6]]).log()
    assert policy_shift(first, second) == pytest.approx(0.5) and policy_shift(first, first) == 0
