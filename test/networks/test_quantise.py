import cv2
import numpy as np
import torch

from transpose_ros.networks.quantise import quantised
from transpose_ros.networks.rounding import weight_levels
from transpose_ros.networks.weights import load_weights
from transpose_ros.perception.model import shipped_model


@torch.no_grad()
def test_a_fitted_network_answers_as_before_on_other_images_however_uneven_its_channels(render_folder):
    images = [cv2.resize(cv2.imread(str(path)), (256, 192))[..., ::-1] for path in sorted(render_folder.rglob("*.jpg"))]
    sample, others = torch.from_numpy(np.stack(images)).split([len(images) - 4, 4])
    network = load_weights(shipped_model())[0].copy().eval()
    block = network.trunk.body.blocks[1]
    block[0].bn1.weight[:4] *= 100  # the same function, in a map that plain rounding would wipe out
    block[0].bn1.bias[:4] *= 100
    block[1].conv.weight[:, :4] /= 100

    fitted = quantised(network, sample)
    for before, after in zip(network.features(others)[2], fitted.features(others)[2], strict=True):
        assert (after - before).norm() < 0.2 * before.norm()
    for conv in fitted.integer_convolutions():
        torch.testing.assert_close(torch.mul(*weight_levels(conv.weight)), conv.weight)
