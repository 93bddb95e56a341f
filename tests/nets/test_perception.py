import pytest
import torch
from gymnasium.spaces import Discrete
from torch.nn.functional import conv2d

from fun.agents import make_agent
from fun.envs.spaces import Spaces, image, vector
from fun.nets.chunked import CHUNK, use_threads
from fun.nets.layers import set_precision
from fun.nets.moments import RunningMoments
from fun.nets.perception.images import CNNSettings, ImagePerception
from fun.nets.perception.vectors import VectorPerception
from tests.support import assert_identical, config_of, resolved

SHAPE = (28, 38, 2)  # the stride leaves two columns over


@pytest.fixture
def pixels():
    torch.manual_seed(0)
    return torch.randint(256, (2 * CHUNK + 5, *SHAPE), dtype=torch.uint8)


def outputs_and_gradients(perception, features):
    weights = torch.linspace(-1, 1, features.numel()).view_as(features)
    return features, torch.autograd.grad((features * weights).sum(), list(perception.parameters()))


@pytest.mark.parametrize("layer_norm", [False, True])
def test_the_chunked_cnn_equals_the_plain_one(pixels, layer_norm):
    perception = ImagePerception(image(SHAPE), 8, normalise=True, cnn=CNNSettings(layer_norm))
    perception.normaliser.observe(pixels)
    perception.normaliser.commit()
    centred = pixels - pixels.float().mean(0)
    maps = (centred / (2 * centred.std(correction=0))).permute(0, 3, 1, 2).contiguous()
    for layer, stride in [(perception.convolutions[0], 4), (perception.convolutions[2], 2)]:
        maps = conv2d(maps, layer.weight.contiguous(), layer.bias, stride).relu()
    plain = perception.linear(maps.permute(0, 2, 3, 1).flatten(1))
    if layer_norm:
        plain = 2 * (plain - plain.mean(1, keepdim=True)) / (plain.var(1, correction=0, keepdim=True) + 1e-5).sqrt()
    fast = outputs_and_gradients(perception, perception(pixels))
    torch.testing.assert_close(fast, outputs_and_gradients(perception, plain.relu()), rtol=1e-3, atol=1e-4)


def test_the_residual_cnn_equals_a_plain_one(pixels):
    perception = ImagePerception(image(SHAPE), 8, normalise=False, cnn=CNNSettings(False, (6, 10), residual_blocks=2))
    layers = (layer for layer in perception.modules() if isinstance(layer, torch.nn.Conv2d))

    def convolved(maps, stride=1, padding=1):
        layer = next(layers)
        return conv2d(maps, layer.weight.contiguous(), layer.bias, stride, padding)

    maps = pixels.permute(0, 3, 1, 2).contiguous() / 255
    for stride, channels in [(4, 6), (2, 10)]:
        maps = convolved(maps, stride, padding=0)
        for _ in range(2):
            maps = maps + convolved(convolved(maps.relu()).relu())
        maps = maps.relu()
        assert maps.shape[1] == channels
    plain = perception.linear(maps.permute(0, 2, 3, 1).flatten(1)).relu()
    fast = outputs_and_gradients(perception, perception(pixels))
    torch.testing.assert_close(fast, outputs_and_gradients(perception, plain), rtol=1e-3, atol=1e-4)


def test_grown_weights_do_not_saturate_the_default_agents_lstms(pixels):
    agent = make_agent(config_of().agent, Spaces(image(SHAPE), Discrete(3)))
    for parameter in agent.perception.parameters():
        parameter.data *= 10
    assert 0.5 < agent.worker.lstm.from_input(agent.perception(pixels)).std() < 2


def test_the_number_of_threads_changes_no_bit(pixels):
    perception, results = ImagePerception(image(SHAPE), 8, normalise=False, cnn=CNNSettings(True)), []
    for threads in (3, 1):
        use_threads(threads)
        results.append(outputs_and_gradients(perception, perception(pixels)))
    assert_identical(*results)


def test_bfloat16_stays_close_and_comes_out_as_float32(pixels):
    perception = ImagePerception(image(SHAPE), 8, normalise=True, cnn=CNNSettings(False))
    exact = perception(pixels)
    set_precision(perception, torch.bfloat16)
    torch.testing.assert_close(perception(pixels), exact, rtol=0.02, atol=0.03)
    assert not torch.equal(perception(pixels), exact)


def test_a_features_unit_does_not_matter():
    torch.manual_seed(0)
    plain, features = torch.randn(64, 3), []
    for vectors in (plain, plain * torch.tensor([1e3, 1, 0.02]) + torch.tensor([1e4, 0, 0])):
        torch.manual_seed(1)
        perception = VectorPerception(3, 8, normalise=True)
        perception.normaliser.observe(vectors)
        perception.normaliser.commit()
        features.append(perception(vectors))
    torch.testing.assert_close(*features, rtol=1e-3, atol=1e-3)


def test_part_of_the_cnn_can_be_frozen(pixels):
    perception = ImagePerception(image(SHAPE), 8, normalise=True, cnn=CNNSettings(True))
    perception.convolutions[0].requires_grad_(False)
    perception(pixels).sum().backward()
    assert perception.convolutions[0].weight.grad is None and perception.convolutions[2].weight.grad.any()


@pytest.mark.parametrize(("env", "deviation"), [(["env=gym", "env.id=CartPole-v1"], 1), (["env=compass"], 0.01)])
def test_a_third_partys_feature_in_tiny_units_is_scaled_up(env, deviation):
    agent, batch = make_agent(config_of(*env).agent, Spaces(vector(1), Discrete(2))), 1e-6 * torch.randn(999, 1)
    agent.observe(batch)
    agent.perception.normaliser.commit()
    assert agent.perception.normaliser(batch).std() == pytest.approx(deviation, rel=0.1)


class Recurrent(torch.nn.Module):
    def __init__(self, observation_space, features):
        super().__init__()
        self.gru, self.dropout = torch.nn.GRU(1, features, 2, dropout=0.5, batch_first=True), torch.nn.Dropout()

    def forward(self, observations):
        return self.dropout(self.gru(observations.unsqueeze(-1))[1][-1])


def test_a_users_network_drops_nothing_out_but_keeps_cudnns_gradient():
    config = resolved("env=compass", **{"agent.perception._target_": Recurrent}).agent
    perception, batch = make_agent(config, Spaces(vector(3), Discrete(2))).perception, torch.randn(4, 3)
    assert perception.network.gru.training and torch.equal(perception(batch), perception(batch))


def test_moments_cover_all_batches_and_move_only_on_commit():
    moments, batches = RunningMoments((2,)), 100 + torch.randn(5, 30, 2)
    for batch in batches:
        before = moments.mean
        moments.observe(batch)
        assert torch.equal(moments.mean, before)
        moments.commit()
    torch.testing.assert_close((moments.variance, moments.mean), torch.var_mean(batches, (0, 1), correction=0))


def test_old_batches_fade_past_the_memory():
    moments = RunningMoments(memory=2)
    for value in (8.0, 0.0, 0.0, 0.0):
        moments.observe(torch.tensor([value]))
        moments.commit()
    assert moments.mean == 1
