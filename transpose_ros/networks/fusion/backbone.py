"""Four convolutional stages with attention, and the global dependency encoder beside the third."""

import timm
import torch
from torch import Tensor, nn

from transpose_ros.networks.fusion.config import FusionConfig
from transpose_ros.networks.pyramid import conv_block
from transpose_ros.networks.transformer import Layer, cell_centres, sine_code

_PAPER_STEM = 48
_PAPER_STAGES = ((4, 80, 3), (6, 160, 5), (7, 304, 5), (3, 608, 5))  # blocks, channels and window
_ATTENTIVE = (0, 2, 3)  # stages
_LENT_STAGES = {  # of each timm family: its modules in each stage, and the stages' channels
    "mobilenetv4": (("conv_stem bn1 blocks.0", "blocks.1", "blocks.2", "blocks.3 blocks.4"), (32, 64, 96, 960)),
    "resnet34": (("conv1 bn1 act1 maxpool layer1", "layer2", "layer3", "layer4"), (64, 128, 256, 512)),
}


class Context(nn.Module):
    """The attention block: one weighted sum over the whole map, transformed and added to every cell."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        width = max(16, channels // 16)
        self.attend, out = nn.Conv2d(channels, 1, 1), nn.Linear(width, channels)
        self.transform = nn.Sequential(nn.Linear(channels, width), nn.LayerNorm(width), nn.ReLU(), out)
        for weight in out.parameters():
            nn.init.zeros_(weight)

    def forward(self, features: Tensor) -> Tensor:
        weights = self.attend(features).flatten(2).softmax(-1)
        return features + self.transform((weights @ features.flatten(2).mT)[:, 0])[..., None, None]


class Block(nn.Module):
    """The paper's CNN block: a grouped convolution between two 1x1, with attention after the second."""

    def __init__(self, channels_in: int, channels: int, window: int, stride: int, attention: bool) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            conv_block(channels_in, channels, 1),
            conv_block(channels, channels, window, stride, groups=16),
            conv_block(channels, channels, 1)[:2],
            Context(channels) if attention else nn.Identity(),
        )
        self.shortcut = nn.Identity() if channels_in == channels else conv_block(channels_in, channels, 1, stride)[:2]

    def forward(self, features: Tensor) -> Tensor:
        return (self.shortcut(features) + self.branch(features)).relu()


class GlobalEncoder(nn.Module):
    """A transformer over the second stage's map, joined to the third's."""

    def __init__(self, config: FusionConfig, channels_in: int, channels: int) -> None:
        super().__init__()
        self.embed = nn.Conv2d(channels_in, config.hidden, config.patch, config.patch)
        self.stride = 8 * config.patch
        tokens = (config.crop // self.stride) ** 2
        self.places = None if config.sine_positions else nn.Parameter(0.02 * torch.randn(1, tokens, config.hidden))
        self.layers = nn.ModuleList(Layer(config) for _ in range(config.encoder_layers))
        self.out = nn.Conv2d(config.hidden, channels, 1, 2 // config.patch)
        self.join = conv_block(2 * channels, channels, 1)[:2]
        nn.init.zeros_(self.join.get_parameter("1.weight"))  # so that pretrained stages start undisturbed

    def forward(self, second: Tensor, third: Tensor) -> Tensor:
        patches = self.embed(second)
        places = (
            sine_code(4 * cell_centres(patches, self.stride), patches.shape[1]) if self.places is None else self.places
        )
        tokens = patches.flatten(2).mT + places
        for layer in self.layers:
            tokens = layer(tokens, places)
        return third + self.join(torch.cat([third, self.out(tokens.mT.reshape(patches.shape))], 1))


class Backbone(nn.Module):
    """A normalised crop to the maps of stages 2 to 4, at strides of 8, 16 and 32."""

    def __init__(self, config: FusionConfig, pretrained: bool) -> None:
        super().__init__()
        stages, channels = _lent_stages(config.trunk, pretrained) if config.trunk else _paper_stages(config.attention)
        self.trunk, self.channels = nn.ModuleList(stages), list(channels[1:])
        self.contexts = nn.ModuleList(  # lent stages have none inside
            Context(count) if config.trunk and config.attention and stage in _ATTENTIVE else nn.Identity()
            for stage, count in enumerate(channels)
        )
        self.encoder = GlobalEncoder(config, channels[1], channels[2]) if config.encoder_layers else None

    def forward(self, image: Tensor) -> list[Tensor]:
        maps = [image]
        for stage, context in zip(self.trunk, self.contexts, strict=True):
            maps.append(context(stage(maps[-1])))
            if self.encoder and stage is self.trunk[2]:
                maps[-1] = self.encoder(*maps[-2:])
        return maps[2:]


def _paper_stages(attention: bool) -> tuple[list[nn.Sequential], tuple[int, ...]]:
    stages, before = [], _PAPER_STEM
    for stage, (count, channels, window) in enumerate(_PAPER_STAGES):
        attentive = attention and stage in _ATTENTIVE
        first = Block(before, channels, window, 2 if stage else 1, attentive)
        stages.append(
            nn.Sequential(first, *(Block(channels, channels, window, 1, attentive) for _ in range(count - 1)))
        )
        before = channels
    stages[0] = nn.Sequential(conv_block(3, _PAPER_STEM, 7, 2), nn.MaxPool2d(3, 2, 1), stages[0])
    return stages, tuple(channels for _, channels, _ in _PAPER_STAGES)


def _lent_stages(trunk: str, pretrained: bool) -> tuple[list[nn.Sequential], tuple[int, ...]]:
    model = timm.create_model(trunk, pretrained=pretrained)
    names, channels = next(each for family, each in _LENT_STAGES.items() if trunk.startswith(family))
    return [nn.Sequential(*map(model.get_submodule, stage.split())) for stage in names], channels
