"""The pretrained trunk and the feature pyramid on it."""

from __future__ import annotations

import timm
from torch import Tensor, nn
from torch.nn.functional import interpolate

from transpose_ros.networks.config import Config

STRIDES = (8, 16, 32)
_IMAGENET_MEAN, _IMAGENET_STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)


def normalised(rgb: Tensor) -> Tensor:
    """uint8 images (B, H, W, 3) as trunks that learnt on ImageNet expect them."""
    image = rgb.permute(0, 3, 1, 2).float()
    mean, std = (image.new_tensor(values)[:, None, None] for values in (_IMAGENET_MEAN, _IMAGENET_STD))
    return (image - mean) * (1 / std)


def conv_block(channels_in: int, channels_out: int, window: int = 3, stride: int = 1, groups: int = 1) -> nn.Sequential:
    conv = nn.Conv2d(channels_in, channels_out, window, stride, window // 2, groups=groups, bias=False)
    return nn.Sequential(conv, nn.BatchNorm2d(channels_out), nn.ReLU(inplace=True))


class Trunk(nn.Module):
    """A normalised image to one feature map for each of STRIDES."""

    def __init__(self, config: Config, pretrained: bool) -> None:
        super().__init__()
        self.body = timm.create_model(config.trunk, pretrained=pretrained, features_only=True, out_indices=(2, 3, 4))
        self.channels: list[int] = self.body.feature_info.channels()  # type: ignore[operator, union-attr]
        self.frozen = [self.body.get_submodule(name).requires_grad_(False) for name in config.frozen]

    def train(self, mode: bool = True) -> Trunk:
        super().train(mode)
        for module in self.frozen:
            module.eval()
        return self

    def forward(self, image: Tensor) -> list[Tensor]:
        return self.body(image)


class Pyramid(nn.Module):
    """Carries what coarse maps know down to the fine ones. Maps go in and come out finest first."""

    def __init__(self, channels: list[int], width: int) -> None:
        super().__init__()
        self.lateral = nn.ModuleList(conv_block(count, width, 1)[:2] for count in channels)
        self.smooth = nn.ModuleList(conv_block(width, width) for _ in channels)

    def forward(self, maps: list[Tensor]) -> list[Tensor]:
        levels: list[Tensor] = []
        for level in reversed(range(len(maps))):
            merged = self.lateral[level](maps[level])
            if levels:
                merged = merged + interpolate(levels[0], scale_factor=2.0)
            levels.insert(0, self.smooth[level](merged))
        return levels
