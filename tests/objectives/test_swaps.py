import pytest
import torch

from fun.objectives.swaps import policy_shift, swap_envs


@pytest.mark.parametrize(("envs", "sources"), [(1, [0]), (2, [1, 0]), (5, [1, 0, 3, 2, 0])])
def test_neighbours_swap(envs, sources):
    assert swap_envs(torch.arange(envs)[None]).tolist() == [sources]


def test_the_policy_shift_is_the_total_variation():
    first, second = torch.tensor([[0.7, 0.2, 0.1], [0.2, 0.2, 0.6]])
    assert policy_shift(first, second, 1) == pytest.approx(0.5) and policy_shift(first, first, 1) == 0
