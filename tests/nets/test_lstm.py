import torch
from hypothesis import given
from hypothesis import strategies as st
from optree import tree_map

from fun.nets.lstm import DilatedLSTM
from tests.support import random_ages


def papers_dilated_lstm(lstm, inputs, age):
    """One env. r separate cores of torch's own cell, of which step t updates core t mod r."""
    cell = torch.nn.LSTMCell(inputs.shape[-1], lstm.size)
    in_torchs_order = torch.arange(4 * lstm.size).view(4, -1)[[0, 1, 3, 2]].flatten()
    cell.weight_ih.data = lstm.from_input.weight[in_torchs_order]
    cell.bias_ih.data = lstm.from_input.bias[in_torchs_order]
    cell.weight_hh.data = lstm.from_hidden.weight[in_torchs_order]
    cell.bias_hh.data.zero_()
    outputs = []
    for t, seen in enumerate(inputs):
        if age[t] == 0:
            cores, raw = [None] * lstm.dilation, []
        since_its_turn = inputs[t - min(age[t], lstm.dilation - 1) : t + 1, : lstm.watched]
        seen = torch.cat([since_its_turn.amax(0), seen[lstm.watched :]])
        cores[t % lstm.dilation] = cell(seen, cores[t % lstm.dilation])
        raw.append(cores[t % lstm.dilation][0])
        outputs.append(sum(raw[-lstm.pool :]))
    return torch.stack(outputs)


@given(
    seed=st.integers(0, 10**6),
    dilation=st.integers(1, 5),
    pool=st.integers(1, 7),
    cut=st.integers(1, 23),
    watched=st.integers(0, 3),
)
def test_any_cut_gives_the_papers_outputs(seed, dilation, pool, cut, watched):
    torch.manual_seed(seed)
    lstm, inputs = DilatedLSTM(3, 4, dilation, pool, watched=watched), torch.randn(23, 2, 3)
    inputs[..., :watched].relu_()
    age, _ = random_ages(22, 2, 0.08)
    torch.nn.init.normal_(lstm.from_input.bias)
    state, pieces = lstm.initial_state(2), []
    for piece, ages in zip(inputs.split(cut), age.split(cut), strict=True):
        output, state = lstm(piece, ages, state)
        pieces.append(output)
    for env in range(2):
        torch.testing.assert_close(torch.cat(pieces)[:, env], papers_dilated_lstm(lstm, inputs[:, env], age[:, env]))


def test_gradients_reach_back_along_the_same_core_only():
    torch.manual_seed(0)
    lstm, inputs = DilatedLSTM(3, 4, dilation=3), torch.randn(11, 1, 3, requires_grad=True)
    lstm(inputs, torch.arange(11).view(11, 1), lstm.initial_state(1))[0][-1].sum().backward()
    assert inputs.grad.abs().sum((1, 2)).nonzero().flatten().tolist() == [1, 4, 7, 10]


@given(seed=st.integers(0, 10**6), dilation=st.integers(1, 4), steps=st.integers(1, 9))
def test_the_gradient_against_finite_differences(seed, dilation, steps):
    torch.manual_seed(seed)
    lstm, inputs = DilatedLSTM(2, 2, dilation, pool=2, watched=1), torch.rand(steps, 2, 2)
    state, age = tree_map(torch.rand_like, lstm.initial_state(2)), 1 + torch.arange(steps).view(-1, 1).expand(-1, 2)
    weight, direction = lstm.from_hidden.weight, torch.randn(8, 2)
    (gradient,) = torch.autograd.grad(lstm(inputs, age, state)[0].sum(), weight)
    with torch.no_grad():
        weight += 3e-3 * direction
        above = lstm(inputs, age, state)[0].sum()
        weight -= 6e-3 * direction
        below = lstm(inputs, age, state)[0].sum()
    torch.testing.assert_close((above - below) / 6e-3, (gradient * direction).sum(), rtol=0.01, atol=3e-3)
