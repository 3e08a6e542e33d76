"""The dense head, and what is read from its maps. Places are those of `perception.crops`."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from transpose_ros.networks.fusion.config import FusionConfig
from transpose_ros.networks.pyramid import Pyramid, conv_block


class Cells(NamedTuple):
    """What each of N cells says, as (B, channels, N). The first two are the paper's."""

    points: Tensor  # the point of the object that it shows, in the object's frame and diameters
    point_logits: Tensor  # the weights of that match, in x and y
    offsets: Tensor  # its place from the object's centre, in apparent diameters
    offset_logits: Tensor
    line: Tensor  # the outer product of the axis with itself, which is the same from either end
    stem: Tensor  # along any direction, the log odds that the stem is at that end
    bend: Tensor
    vote_logits: Tensor  # the weight of the last three


_CHANNELS = [3, 2, 2, 2, 9, 3, 3, 1]  # of each field


class DenseHead(nn.Module):
    def __init__(self, config: FusionConfig, channels: list[int]) -> None:
        super().__init__()
        width = config.head_channels
        self.pyramid = Pyramid(channels, width) if config.pyramid else None
        rounds = [] if config.pyramid else [_enlarging(count, width) for count in (channels[-1], width, width)]
        self.layers = nn.Sequential(*rounds or [conv_block(width, width)])
        self.out = nn.Conv2d(width, sum(_CHANNELS), 1)
        nn.init.normal_(self.out.weight, std=0.01)

    def forward(self, maps: list[Tensor]) -> tuple[Cells, Tensor]:
        """Also returns the cells' features."""
        features = self.layers(self.pyramid(maps)[0] if self.pyramid else maps[-1]).float()
        with torch.autocast(features.device.type, enabled=False):  # bfloat16 would round a size by 0.4%
            return Cells(*self.out(features).flatten(2).split(_CHANNELS, 1)), features.flatten(2)


def fitted_outline(cells: Cells, places: Tensor) -> tuple[Tensor, Tensor]:
    """The centre (B, 2) and apparent diameter (B,) that best fit the cells at places (2, N).

    Unlike points of the object, offsets can be told while its axis cannot, as on an orange whose stem is hidden.
    """
    weights = cells.offset_logits.softmax(-1)
    place, offset = ((weights * each).sum(-1, keepdim=True) for each in (places, cells.offsets))
    apart = places - place
    slope = (weights * apart * cells.offsets).sum((1, 2)) / ((weights * apart.square()).sum((1, 2)) + 1e-6)
    size = 1 / slope.clamp(min=0.5)
    return (place - offset * size[:, None, None])[..., 0], size


def voted_rotation(line: Tensor, stem: Tensor, bend: Tensor) -> Tensor:
    """Rotations (B, 3, 3) from the means of the cells' votes."""
    power = _unit(line).unflatten(1, (3, 3))
    power = (power + power.mT) / 2
    for _ in range(5):  # leaves the main eigenvector
        power = power @ power
    return rotation_from((power @ stem[..., None])[..., 0], bend)


def rotation_from(axis: Tensor, bend: Tensor) -> Tensor:
    """With z along the axis (B, 3), and x as near to the bend as it can be."""
    axis = _unit(axis)
    bend = _unit(bend - axis * (bend * axis).sum(-1, keepdim=True))
    return torch.stack([bend, torch.linalg.cross(axis, bend), axis], -1)


def _unit(vectors: Tensor) -> Tensor:
    return vectors / (vectors.square().sum(-1, keepdim=True) + 1e-30).sqrt()


def _enlarging(channels_in: int, width: int) -> nn.Sequential:
    doubled = nn.ConvTranspose2d(channels_in, width, 3, 2, 1, 1, bias=False)
    return nn.Sequential(doubled, nn.BatchNorm2d(width), nn.ReLU(), conv_block(width, width), conv_block(width, width))
