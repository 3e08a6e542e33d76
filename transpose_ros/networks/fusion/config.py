"""FusionNet's two configurations, and the paper's ablations of either."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from transpose_ros.perception.errors import InputError


@dataclass(frozen=True)
class FusionConfig:
    crop: int  # pixels
    trunk: str | None  # a timm model that lends its four stages; None builds the paper's
    hidden: int  # this and the next three are the global encoder's
    heads: int
    feedforward: int
    encoder_layers: int
    patch: int  # cells to a token's side
    head_channels: int
    pyramid: bool  # whether the head also reads the finer stages, instead of only enlarging the last
    solver_steps: int
    samples: int  # poses in the Monte Carlo loss
    learning_rate: float
    trunk_learning_rate: float
    attention: bool = True
    sine_positions: bool = True
    pretrained: bool = True
    dropout: float = 0.0

    @property
    def cells(self) -> int:
        """Along each side of the head's maps."""
        return self.crop // (8 if self.pyramid else 4)


FUSION_CONFIGS = {
    "paper": FusionConfig(
        crop=256,
        trunk=None,
        hidden=256,
        heads=8,
        feedforward=1024,
        encoder_layers=3,
        patch=1,
        head_channels=256,
        pyramid=False,
        solver_steps=5,
        samples=512,
        learning_rate=5e-4,
        trunk_learning_rate=5e-4,
    ),
    "fast": FusionConfig(
        crop=96,
        trunk="mobilenetv4_conv_small.e2400_r224_in1k",
        hidden=96,
        heads=2,
        feedforward=192,
        encoder_layers=1,
        patch=2,
        head_channels=64,
        pyramid=True,
        solver_steps=3,
        samples=128,
        learning_rate=1.2e-3,
        trunk_learning_rate=1.2e-3,
    ),
}

ABLATIONS: dict[str, dict[str, Any]] = {
    "attention": {"attention": False},
    "encoder": {"encoder_layers": 0},
    "sine-positions": {"sine_positions": False},
    "blocks": {"trunk": "resnet34.a1_in1k"},
    "pretraining": {"pretrained": False},
}


def fusion_config(name: str, without: Iterable[str] = ()) -> FusionConfig:
    if name not in FUSION_CONFIGS:
        raise InputError(f"unknown configuration '{name}': choose from {', '.join(FUSION_CONFIGS)}")
    config = FUSION_CONFIGS[name]
    for part in without:
        if part not in ABLATIONS:
            raise InputError(f"FusionNet has no part '{part}' to do without: choose from {', '.join(ABLATIONS)}")
        config = replace(config, **ABLATIONS[part])
    return config
