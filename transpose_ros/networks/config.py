"""TransPose's two configurations."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Config:
    trunk: str  # a timm model
    shared_trunk: bool  # False gives the depth network a trunk of its own
    dense_queries: bool  # start queries from a dense head's peaks, instead of learning them
    queries: int
    hidden: int
    heads: int
    feedforward: int
    encoder_layers: int
    decoder_layers: int
    dropout: float
    pyramid: int  # channels
    depth_channels: int
    carafe_window: int
    no_object_weight: float
    learning_rate: float
    trunk_learning_rate: float
    frozen: tuple[str, ...]  # the trunk's first modules, which keep their pretrained weights
    integer: bool  # whether an export fits its convolutions to 8 bits


CONFIGS = {
    "paper": Config(
        trunk="resnet101.a1_in1k",
        shared_trunk=False,
        dense_queries=False,
        queries=21,
        hidden=256,
        heads=8,
        feedforward=2048,
        encoder_layers=6,
        decoder_layers=6,
        dropout=0.1,
        pyramid=256,
        depth_channels=64,
        carafe_window=5,
        no_object_weight=0.1,
        learning_rate=1e-4,
        trunk_learning_rate=1e-5,
        frozen=("conv1", "bn1", "layer1"),
        integer=False,
    ),
    "fast": Config(
        trunk="mobilenetv4_conv_small.e2400_r224_in1k",
        shared_trunk=True,
        dense_queries=True,
        queries=100,
        hidden=128,
        heads=4,
        feedforward=256,
        encoder_layers=1,
        decoder_layers=2,
        dropout=0.0,
        pyramid=80,
        depth_channels=16,
        carafe_window=3,
        no_object_weight=0.7,
        learning_rate=1.5e-3,
        trunk_learning_rate=3e-4,
        frozen=("conv_stem", "bn1", "blocks.0"),
        integer=True,
    ),
}
