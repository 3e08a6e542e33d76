import pytest
import torch
from scipy.spatial.transform import Rotation

from transpose_ros import InputError
from transpose_ros.networks.fusion.backbone import Block, Context, GlobalEncoder
from transpose_ros.networks.fusion.config import fusion_config
from transpose_ros.networks.fusion.fusionnet import FusionNet, cell_places
from transpose_ros.networks.fusion.head import Cells, fitted_outline, voted_rotation


def count(network, kind):
    return sum(isinstance(module, kind) for module in network.modules())


@pytest.mark.parametrize(
    ("name", "without", "blocks", "contexts", "encoders", "cells"),
    [
        ("paper", [], 20, 14, 1, 64),
        ("paper", ["attention", "encoder"], 20, 0, 0, 64),
        ("paper", ["blocks", "attention", "encoder"], 0, 0, 0, 64),
        ("fast", [], 0, 3, 1, 12),
        ("fast", ["attention", "sine-positions"], 0, 0, 1, 12),
    ],
)
def test_each_switch_takes_out_its_part(name, without, blocks, contexts, encoders, cells):
    config = fusion_config(name, without)
    network = FusionNet(config, 5).eval()
    assert [count(network, kind) for kind in (Block, Context, GlobalEncoder)] == [blocks, contexts, encoders]
    with torch.no_grad():
        reading = network(torch.zeros(1, config.crop, config.crop, 3, dtype=torch.uint8), torch.ones(1))
    assert reading.matches.points.shape == (1, cells**2, 3) and reading.matches.weights.min() > 0


def test_an_unknown_switch_is_refused_by_name():
    with pytest.raises(InputError, match=r"'head'.*attention"):
        fusion_config("fast", ["head"])


def test_the_outline_is_fitted_from_the_cells_that_have_weight():
    places = cell_places(12)
    offsets, logits = (places - torch.tensor([[0.1], [-0.05]])) / 0.6, torch.zeros(1, 2, 144)
    offsets[:, :70], logits[..., :70] = 9, -40
    centre, size = fitted_outline(Cells(None, None, offsets[None], logits, *[None] * 4), places)
    assert [*centre[0].tolist(), size.item()] == pytest.approx([0.1, -0.05, 0.6], abs=1e-4)


def test_the_line_gives_the_axis_and_a_rough_vote_its_end():
    truth = torch.tensor(Rotation.random(20, random_state=0).as_matrix(), dtype=torch.float32)
    bend, side, axis = truth.unbind(2)
    line = 0.6 * axis[:, None] * axis[..., None] + 0.13 * torch.eye(3)
    torch.testing.assert_close(
        voted_rotation(line.flatten(1), 0.2 * axis + side, bend + axis), truth, atol=1e-4, rtol=0
    )
