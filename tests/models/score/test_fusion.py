import pytest
import torch
from torch import nn

from asd_stream.models.score.fusion import FusionNetwork

WIDTHS = {"acoustic": 7, "interaction": 4, "lexical": 5}


@pytest.fixture
def network():
    torch.manual_seed(0)
    network = FusionNetwork(WIDTHS, members=3, hidden=8, items=4, dropout=0.3).eval().requires_grad_(False)
    for weights in network.parameters():
        weights.normal_(0, 0.5)
    return network


@pytest.fixture
def streams():
    return {name: torch.randn(2, 60, width) for name, width in WIDTHS.items()}


@pytest.mark.parametrize("size", [1, 7])
def test_stepping_equals_the_whole_session(network, streams, size):
    state, outputs = None, []
    for start in range(0, 60, size):
        output, _, state = network({name: rows[:, start : start + size] for name, rows in streams.items()}, state)
        outputs.append(output)
    torch.testing.assert_close(torch.cat(outputs, 2), network(streams).outputs, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("member", range(3))
def test_each_member_is_the_papers_network_built_from_torchs_own_gru(network, streams, member):
    states = []
    for index, (name, layer) in enumerate(network.inputs.items()):
        gru, place = nn.GRU(WIDTHS[name], 8, batch_first=True), member * len(WIDTHS) + index
        weights = {
            "weight_ih_l0": layer.weight[member].T,
            "bias_ih_l0": layer.bias[member, 0],
            "weight_hh_l0": network.recurrent.weight[place].T,
            "bias_hh_l0": network.recurrent.bias[place, 0],
        }
        gru.load_state_dict(weights)
        states.append(gru(streams[name])[0])

    def dense(layer, rows):
        return rows @ layer.weight[member] + layer.bias[member]

    fused = dense(network.fusion, torch.cat(states, 2))
    expected = dense(network.output, fused).mul(dense(network.attention, fused).softmax(1)).sum(1)
    torch.testing.assert_close(network(streams).outputs[member, :, -1], expected, atol=1e-5, rtol=1e-4)


def test_huge_attention_logits_stay_finite(network, streams):
    network.attention.weight.mul_(1e4)
    assert network(streams).outputs.isfinite().all()
