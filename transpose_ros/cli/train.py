"""`transpose train`"""

from enum import Enum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from transpose_ros.cli.options import (
    SAVE_EVERY,
    Bf16,
    Config,
    Nodes,
    Processes,
    Renames,
    SaveEvery,
    Steps,
    Without,
    Workers,
    pairs,
)
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.model import MANIFEST
from transpose_ros.perception.species import SPECIES

Folders = list[Path] | None


class Network(str, Enum):
    TRANSPOSE = "transpose"
    FUSIONNET = "fusionnet"


def train(
    run: Annotated[Path, Argument(help="Folder for checkpoints and weights. A run that is already there resumes.")],
    renders: Annotated[
        Folders, Option(help="Sets with poses or depth: renders, BOP, YCB-Video, KITTI or Fruity.")
    ] = None,
    photos: Annotated[
        Folders, Option(help="COCO or YOLO sets, at any depth. Photos without our fruit are negatives.")
    ] = None,
    cutouts: Annotated[Folders, Option(help="RGBA cut-outs in a folder for each class, and in other/.")] = None,
    unboxed: Annotated[Folders, Option(help="Photos full of one class, in a folder for each class.")] = None,
    stems: Annotated[Folders, Option(help="For FusionNet: tables of where stems are in the photos.")] = None,
    rename: Renames = None,
    network: Annotated[Network, Option()] = Network.TRANSPOSE,
    without: Without = None,
    start: Annotated[Path | None, Option(help="A model or run to start from, instead of an ImageNet trunk.")] = None,
    config: Config = "fast",
    minutes: Annotated[float, Option(min=0.01, help="Length of the run.")] = 60,
    steps: Steps = None,
    batch: Annotated[int, Option(min=2, help="Crops in each process's step.")] = 16,
    whole_frames: Annotated[float, Option(min=0, max=1, help="Share of the steps that take 640x480 frames.")] = 0.08,
    rate: Annotated[float, Option(min=0, help="Multiplies the learning rates.")] = 1,
    bf16: Bf16 = False,
    processes: Processes = 1,
    workers: Workers = 0,
    nodes: Nodes = 1,
    save_every: SaveEvery = SAVE_EVERY,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Train a network on renders, boxed photos and pasted cut-outs. Folder options can be repeated."""
    from transpose_ros.training import batches, courses, loop
    from transpose_ros.training.fusion.sources import FruitSources

    folders = batches.Folders(renders or [], photos or [], cutouts or [], unboxed or [], pairs("--rename", rename))
    recipe = courses.Recipe(config, minutes, steps, batch, whole_frames, rate, bf16, seed, tuple(without or ()))
    if network is Network.FUSIONNET:
        if not renders:
            raise InputError("FusionNet learns poses from renders: give --renders")
        sources = FruitSources(folders, stems or [], start if start and (start / MANIFEST).exists() else None)
        course = courses.fusion_course(sources, len(SPECIES), recipe, start, loop.resumes(run))
    elif stems or without:
        raise InputError("--stems and --without are for --network fusionnet")
    else:
        course = courses.transpose_course(folders, recipe, start, loop.resumes(run))
    loop.train(run, course, recipe, loop.Machines(processes, workers, nodes, save_every))
