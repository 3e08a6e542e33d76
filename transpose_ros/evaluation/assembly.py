"""Fills a model folder from a run. The network that the run lacks comes from another model, with its calibration."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np

from transpose_ros.datasets.labelled import Labelled
from transpose_ros.datasets.opening import require_known
from transpose_ros.evaluation.calibration import (
    calibrate_first_look,
    calibrate_second_look,
    held_out_figures,
    weigh_classes,
)
from transpose_ros.evaluation.card import card
from transpose_ros.networks.export import export_fusion_graph, export_graph
from transpose_ros.networks.quantise import quantised
from transpose_ros.networks.staging import CARD, MEMORY
from transpose_ros.networks.transpose import TransPose
from transpose_ros.networks.weights import FUSION_WEIGHTS, WEIGHTS, load_fusion_weights, load_weights, save_weights
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.model import FUSION_GRAPH, GPU_GRAPH, GRAPH, Manifest
from transpose_ros.perception.species import SPECIES
from transpose_ros.training.batches import LARGE_CROP, Mix, Stock, tensor
from transpose_ros.training.memory import remember, save_memory

_FITTED_CROPS = 48, 192  # one for each image, within these limits
_SCENERY = 0.25  # of the remembered crops also give a cell from anywhere


def assemble(
    folder: Path,
    run: Path,
    base: Path,
    photos: list[Labelled],
    renders: list[Labelled],
    credits: str = "",
    calibrated: Manifest | None = None,
) -> None:
    """With a `calibrated` manifest nothing is fitted, and all the photos are for measuring."""
    new_first, new_second = (run / WEIGHTS).exists(), (run / FUSION_WEIGHTS).exists()
    if not (new_first or new_second):
        raise InputError(f"{run} holds neither {WEIGHTS} nor {FUSION_WEIGHTS}: give the folder of a run or a model")
    credited = {"credits": credits} if credits else {}

    first, history = load_weights(run if new_first else base)
    networks: dict[str, tuple[str | None, list[dict]]] = {"TransPose": (first.config.trunk, history)}
    photos = [replace(photo, species=first.species) for photo in photos]
    require_known(photos)
    held_out = photos if calibrated else [photo for photo in photos if photo.held_out]
    if new_first:
        history[-1] |= credited
        seen = [photo for photo in photos if not photo.held_out]
        if first.config.integer and not (first.roundings or first.crop):
            first = _in_eight_bits(first, [*seen, *renders])
        save_weights(first, history, folder)
        export_graph(first, folder / GRAPH)
        manifest = calibrated or calibrate_first_look(folder, first.species, held_out, renders)
        if first.config.dense_queries and not first.crop and any(photo.fruits for photo in seen):
            save_memory(remember(first, Mix(Stock(seen), disguise=True), _SCENERY), folder)
    else:
        _copy(base, folder, WEIGHTS, GRAPH, *(name for name in (GPU_GRAPH, MEMORY) if (base / name).exists()))
        manifest = Manifest.read(base)

    if new_second or (base / FUSION_WEIGHTS).exists():
        second, history = load_fusion_weights(run if new_second else base)
        if second.classes != len(SPECIES) or "renders" not in history[-1]["data"]:
            raise InputError(f"{run} was trained on rigid objects, and a model folder is for fruit")
        networks["FusionNet"] = second.config.trunk if second.config.pretrained else None, history
        if new_second:
            history[-1] |= {} if new_first else credited
            save_weights(second, history, folder)
            export_fusion_graph(second, folder / FUSION_GRAPH)
            manifest = calibrate_second_look(folder, manifest, renders)
        else:
            _copy(base, folder, FUSION_WEIGHTS, FUSION_GRAPH)
            manifest = replace(manifest, second_look=Manifest.read(base).second_look)
        if held_out and not calibrated:
            manifest = weigh_classes(folder, manifest, held_out)
    manifest.write(folder)
    figures = held_out_figures(folder, held_out)
    (folder / CARD).write_text(card(manifest, networks, figures, hopeful=not calibrated), "utf-8")


def _in_eight_bits(network: TransPose, images: list[Labelled]) -> TransPose:
    """As it was, where there is no fruit to fit it to."""
    if not any(image.fruits for image in images):
        return network
    mix, rng = Mix(Stock(images), disguise=True), np.random.default_rng(0)
    crops = [mix.draw(*LARGE_CROP, rng).rgb for _ in range(np.clip(len(images), *_FITTED_CROPS))]
    return quantised(network, tensor(np.stack(crops)))


def _copy(source: Path, folder: Path, *names: str) -> None:
    for name in names:
        shutil.copyfile(source / name, folder / name)
