"""What a run teaches: a network, its loss and its data."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch
from torch import nn

from transpose_ros.networks.config import CONFIGS
from transpose_ros.networks.fusion.config import fusion_config
from transpose_ros.networks.fusion.fusionnet import FusionNet
from transpose_ros.networks.transpose import TransPose
from transpose_ros.networks.weights import load_fusion_weights, load_weights
from transpose_ros.perception.errors import InputError
from transpose_ros.training.batches import Folders, Mix
from transpose_ros.training.fusion.batches import CropMix, Sources
from transpose_ros.training.fusion.loss import FusionLoss
from transpose_ros.training.loss import Loss


@dataclass(frozen=True)
class Recipe:
    config: str = "fast"
    minutes: float = 60.0
    steps: int | None = None  # ends the run instead of `minutes`, and makes it repeatable
    batch: int = 16  # crops in each process
    whole_frames: float = 0.08  # share of TransPose's steps
    rate: float = 1.0  # times the configuration's learning rates
    bf16: bool = False
    seed: int = 0
    without: tuple[str, ...] = ()  # parts of FusionNet


class Data(Protocol):
    counts: dict[str, int]

    def batches(self, step: int, stream: int, streams: int) -> Iterator[Any]:
        """From `step` on, for one of the processes that load."""


class Course(NamedTuple):
    network: TransPose | FusionNet
    loss: nn.Module  # takes the network's output, the batch and the share of the run that is done
    data: Data
    history: list[dict]  # the runs that made the network


def transpose_course(folders: Folders, recipe: Recipe, start: Path | None, resuming: bool) -> Course:
    if recipe.config not in CONFIGS:
        raise InputError(f"unknown configuration '{recipe.config}': choose from {', '.join(CONFIGS)}")
    config = CONFIGS[recipe.config]
    network, history = _begun(recipe, config, start, load_weights, lambda: TransPose(config, (), not resuming))
    if network.crop:
        raise InputError(f"{start} has been taught, and training would undo that: train its base, and teach again")
    mix = Mix(folders.read(), recipe.batch, recipe.whole_frames, recipe.seed, disguise=True)
    return Course(network.copy().train(), Loss(config), mix, history)


def fusion_course(sources: Sources, classes: int, recipe: Recipe, start: Path | None, resuming: bool) -> Course:
    config = fusion_config(recipe.config, recipe.without)
    network, history = _begun(
        recipe, config, start, load_fusion_weights, lambda: FusionNet(config, classes, not resuming)
    )
    if network.classes != classes:
        raise InputError(f"{start} knows {network.classes} classes, and this data has {classes}")
    return Course(network, FusionLoss(config), CropMix(sources, config, recipe.batch, recipe.seed), history)


def _begun(
    recipe: Recipe, config: object, start: Path | None, load: Callable, make: Callable
) -> tuple[Any, list[dict]]:
    torch.manual_seed(recipe.seed)
    network, history = load(start) if start else (make(), [])
    if network.config != config:
        raise InputError(f"{start} does not hold a '{recipe.config}' network: give its --config and --without")
    return network.train(), history
