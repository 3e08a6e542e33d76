"""A run that grafts the user's crop onto a network."""

from dataclasses import replace
from pathlib import Path

import torch

from transpose_ros.datasets.labelled import Labelled
from transpose_ros.networks.weights import load_weights
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.species import Species
from transpose_ros.training.batches import Mix, Stock
from transpose_ros.training.courses import Course, Recipe
from transpose_ros.training.loss import Loss
from transpose_ros.training.memory import fit_gates, load_memory, remember


def teaching_course(start: Path, crop: tuple[Species, ...], photos: list[Labelled], recipe: Recipe) -> Course:
    base, history = load_weights(start)
    if base.crop or not base.config.dense_queries:
        raise InputError(f"{start} cannot be taught: start from an untaught `fast` model, with all your crops' photos")
    memory = load_memory(start)
    torch.manual_seed(recipe.seed)
    network = base.copy(crop, rounded=bool(base.roundings)).eval().requires_grad_(False)
    photos = [replace(photo, species=network.species) for photo in photos]
    assert network.graft
    network.graft.train().requires_grad_(True)
    fit_gates(network.graft.gates, memory, remember(network, Mix(Stock(photos)), scenery=0))
    if taught := network.decoder.heads.taught:  # it starts as the mean of the built-in classes
        built_in = network.decoder.heads.label.state_dict()
        taught.load_state_dict(
            {name: torch.stack([each.mean(0)] * len(taught.bias)) for name, each in built_in.items()}
        )
        taught.requires_grad_(True)
    mix = Mix(Stock(photos), recipe.batch, recipe.whole_frames, recipe.seed)
    return Course(network, Loss(network.config, network.species), mix, history)
