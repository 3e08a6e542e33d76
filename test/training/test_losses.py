import math

import numpy as np
import pytest
import torch

from transpose_ros.networks.config import CONFIGS
from transpose_ros.networks.guess import Guess
from transpose_ros.networks.transpose import TransPose
from transpose_ros.training.batches import Folders, Mix, collated
from transpose_ros.training.loss import Loss, depth_loss
from transpose_ros.training.matching import hungarian
from transpose_ros.training.pose_loss import shape_match
from transpose_ros.training.sample import Sample, Targets

X, Y, Z = torch.eye(3)[:, None]
ANY = torch.full((1, 3), torch.nan)


def test_hungarian_takes_the_best_pairing_where_greed_would_not():
    guess = Guess.blank(torch.tensor([[58.0, 50], [30, 50], [200, 200]]), 40, 5)
    boxes = torch.tensor([[30.0, 30, 70, 70], [50, 30, 90, 70]])
    fruits = Targets.boxed([0, 0], boxes.tolist())._replace(box=boxes, label=torch.tensor([0, 0]))
    batch, size = Guess(torch.stack([guess.values] * 3)), torch.tensor([256.0, 256])
    queries, matched = hungarian(batch, fruits, torch.tensor([1, 1]), size)
    assert (queries.tolist(), matched.tolist()) == ([1, 0], [0, 1])
    queries, matched = hungarian(batch, fruits, torch.tensor([0, 2]), size)  # in two images, they do not compete
    assert (queries.tolist(), matched.tolist()) == ([0, 0], [0, 1])


@pytest.mark.parametrize(
    ("axis", "bend", "true_bend", "expected"),
    [
        (Z, X, X, 0),
        (Z, Y, X, math.sqrt(2) / 2),  # rolled: of the two points, one moves
        (Z, Y, ANY, 0),  # and a symmetric fruit does not mind
        (Y, X, ANY, math.sqrt(5) / 2),  # tipped over: the tip's nearest point is the other one
    ],
)
def test_shape_match(axis, bend, true_bend, expected):
    points = torch.tensor([[[1.0, 0, 0], [0, 0, 2]]])
    assert shape_match(points, axis, bend, Z, true_bend).item() == pytest.approx(expected, abs=1e-3)


def test_unknown_depth_teaches_nothing():
    predicted = torch.randn(1, 3, 8, 8, requires_grad=True)
    target = torch.ones(1, 8, 8, 2)
    target[:, :, 4:] = torch.nan
    sum(depth_loss(predicted, target).values()).backward()
    assert predicted.grad[..., 4:].abs().max() == 0
    assert predicted.grad[..., :4].abs().min() > 0


def test_a_batch_without_fruit_reaches_every_weight():
    """Several processes hang or fail if one of them leaves a weight out of its step."""
    network = TransPose(CONFIGS["fast"]).train()
    batch = collated([Sample(np.zeros((64, 64, 3), np.uint8), depth=np.full((16, 16, 2), np.nan))] * 2)
    sum(Loss(network.config)(network(batch.rgb), batch).values()).backward()
    assert all(weight.grad.isfinite().all() for weight in network.parameters() if weight.requires_grad)


def test_the_fast_network_learns_a_batch(render_folder):
    torch.manual_seed(0)
    mix, rng = Mix(Folders([render_folder]).read()), np.random.default_rng(0)
    batch = collated([mix.draw(128, 128, rng) for _ in range(4)])
    network = TransPose(CONFIGS["fast"]).train()
    loss, optimizer, history = Loss(network.config), torch.optim.Adam(network.parameters(), 1e-3), []
    for _ in range(100):
        terms = loss(network(batch.rgb), batch)
        optimizer.zero_grad()
        sum(terms.values()).backward()
        optimizer.step()
        history.append({name: term.item() for name, term in terms.items()})
    for name in ("class", "box", "translation", "shape", "axis", "depth"):
        assert history[-1][name] < 0.5 * history[0][name], name
