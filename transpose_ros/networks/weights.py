"""A network's weights as a safetensors file, with its configuration and the runs that made it."""

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save_file

from transpose_ros.networks.config import CONFIGS
from transpose_ros.networks.transpose import TransPose
from transpose_ros.perception.errors import ModelError
from transpose_ros.perception.species import SPECIES

WEIGHTS = "transpose.safetensors"


def config_name(network: TransPose) -> str:
    return next(name for name, config in CONFIGS.items() if config == network.config)


def save_weights(network: TransPose, history: list[dict], path: Path) -> None:
    """Matrices are stored in half precision. The file is replaced in one step."""
    state = {
        name: (value.half() if value.ndim > 1 else value).contiguous() for name, value in network.state_dict().items()
    }
    partial = path.with_suffix(".partial")
    save_file(state, partial, {"config": config_name(network), "history": json.dumps(history)})
    partial.chmod(0o644)
    partial.replace(path)


def load_weights(folder: Path) -> tuple[TransPose, list[dict]]:
    """The network of a run or a model folder, ready to predict, and the recipe of each run that trained it."""
    path = folder / WEIGHTS
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata()
        network = TransPose(CONFIGS[metadata["config"]], len(SPECIES))
        network.load_state_dict(load_file(path))
        return network.eval(), json.loads(metadata["history"])
    except (OSError, SafetensorError, KeyError, TypeError, RuntimeError) as error:
        raise ModelError(f"{path}: cannot load the weights: {error}") from error
