"""A network's weights as a safetensors file, with its configuration and the runs that made it."""

import json
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from transpose_ros.networks.config import CONFIGS
from transpose_ros.networks.fusion.config import FusionConfig
from transpose_ros.networks.fusion.fusionnet import FusionNet
from transpose_ros.networks.transpose import TransPose
from transpose_ros.perception.errors import ModelError
from transpose_ros.perception.species import Species

WEIGHTS, FUSION_WEIGHTS = "transpose.safetensors", "fusionnet.safetensors"

Network = TypeVar("Network", TransPose, FusionNet)


def weights_file(network: TransPose | FusionNet) -> str:
    return WEIGHTS if isinstance(network, TransPose) else FUSION_WEIGHTS


def save_weights(network: TransPose | FusionNet, history: list[dict], folder: Path) -> None:
    """Matrices are stored in half precision. The file is replaced in one step."""
    state = {
        name: (value.half() if value.ndim > 1 else value).contiguous() for name, value in network.state_dict().items()
    }
    if isinstance(network, TransPose):
        design = {"config": next(name for name, config in CONFIGS.items() if config == network.config)}
        design["crop"] = json.dumps([asdict(each) for each in network.crop])
        design["rounded"] = json.dumps(bool(network.roundings))
    else:
        design = {"config": json.dumps(asdict(network.config)), "classes": str(network.classes)}
    path = folder / weights_file(network)
    partial = path.with_suffix(".partial")
    save_file(state, partial, design | {"history": json.dumps(history)})
    partial.chmod(0o644)
    partial.replace(path)


def load_weights(folder: Path) -> tuple[TransPose, list[dict]]:
    """The TransPose of a run or a model folder, ready to predict, and the recipe of each run that trained it."""

    def build(design: dict[str, str]) -> TransPose:
        crop = tuple(map(Species.of, json.loads(design["crop"])))
        return TransPose(CONFIGS[design["config"]], crop, rounded=json.loads(design["rounded"]))

    return _load(folder / WEIGHTS, build)


def load_fusion_weights(folder: Path) -> tuple[FusionNet, list[dict]]:
    """The same for FusionNet."""
    return _load(
        folder / FUSION_WEIGHTS,
        lambda design: FusionNet(FusionConfig(**json.loads(design["config"])), int(design["classes"])),
    )


def _load(path: Path, build: Callable[[dict[str, str]], Network]) -> tuple[Network, list[dict]]:
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        network = build(metadata)
        network.load_state_dict(load_file(path))
        return network.eval(), json.loads(metadata["history"])
    except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ModelError(f"{path}: cannot load the weights: {error}") from error
