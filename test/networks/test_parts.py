import pytest
import torch

from transpose_ros.networks.depth import Carafe
from transpose_ros.networks.guess import overlap


@pytest.mark.parametrize(
    ("other", "iou", "giou"), [([0, 0, 10, 10], 1, 1), ([5, 0, 15, 10], 1 / 3, 1 / 3), ([20, 0, 30, 10], 0, -1 / 3)]
)
def test_overlap(other, iou, giou):
    found = overlap(torch.tensor([0.0, 0, 10, 10]), torch.tensor(other).float())
    assert [value.item() for value in found] == pytest.approx([iou, giou], abs=1e-4)


def test_carafe_takes_each_new_pixel_from_where_its_kernel_points():
    carafe = Carafe(1, window=3).requires_grad_(False)
    carafe.kernels.weight.zero_()
    carafe.kernels.bias.copy_(100 * torch.eye(9)[[4, 5, 7, 8]].flatten())  # itself, right, below, both
    values = torch.tensor([[[[1.0, 2], [3, 4]]]])
    expected = [[1, 2, 2, 2], [3, 4, 4, 4], [3, 4, 4, 4], [3, 4, 4, 4]]
    assert carafe(values, values)[0, 0].tolist() == expected
