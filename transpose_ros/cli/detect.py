"""`transpose detect`"""

from pathlib import Path
from typing import Annotated

import numpy as np
from rich.console import Console
from rich.table import Table
from typer import Argument, Exit, Option, echo, format_filename

from transpose_ros.cli.options import (
    AsJson,
    Classes,
    Colours,
    ColourShare,
    Crops,
    Device,
    Fov,
    MinScore,
    Model,
    Threads,
    complain,
    lens,
)
from transpose_ros.cli.results import free_name, json_line
from transpose_ros.perception.drawing import annotate
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import CROPS, PoseEstimator
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.images import write_rgb
from transpose_ros.perception.photos import read_photos
from transpose_ros.perception.wanted import Wanted


def detect(
    images: Annotated[list[str], Argument(help="Photos from one camera.")],
    camera: Annotated[Path | None, Option(help="Its calibration file, from ROS, OpenCV or Kalibr.")] = None,
    fov: Fov = None,
    as_json: AsJson = False,
    save: Annotated[Path | None, Option(help="A folder for annotated pictures. No file is overwritten.")] = None,
    classes: Classes = None,
    colours: Colours = None,
    min_colour_share: ColourShare = Wanted.min_colour_share,
    model: Model = None,
    device: Device = "auto",
    min_score: MinScore = None,
    threads: Threads = None,
    crops: Crops = CROPS,
) -> None:
    """Print the pose of each fruit in photos, nearest first. A bad file is named, and the rest go on."""
    if not (stated := lens(camera, fov)):
        raise InputError(
            "give the camera's calibration with --camera or, if there is none, its field of view with --fov"
        )
    estimator = PoseEstimator(model, device, min_score, threads, crops)
    wanted = Wanted(classes or (), colours=colours or (), min_colour_share=min_colour_share)
    wanted.require_classes([each.name for each in estimator.manifest.species])
    echo(estimator.device_note, err=True)
    if save:
        save.mkdir(parents=True, exist_ok=True)
    failed, told = False, set[str]()
    for image, photo in zip(images, read_photos(images, stated), strict=True):
        try:
            rgb, calibration, doubts = photo.result()
            for doubt in doubts:
                if doubt not in told:
                    echo(f"warning: {image}, and any like it: {doubt}", err=True)
            told.update(doubts)
            fruits = wanted.among(estimator.estimate(rgb, calibration))
            if as_json:
                echo(json_line(image, fruits))
            else:
                _print_table(image, fruits)
            if save:
                write_rgb(free_name(save, Path(image).stem), annotate(rgb, fruits, calibration))
        except InputError as error:
            complain(error if str(error).startswith(image) else f"{image}: {error}")
            failed = True
    raise Exit(int(failed))


def _print_table(image: str, fruits: list[Fruit]) -> None:
    echo(f"{format_filename(image)}: {len(fruits) or 'no'} fruit")
    table = Table("label", "score", "x m", "y m", "z m", "range ± m", "diameter m", "colour", box=None)
    for fruit in fruits:
        spread = np.sqrt(np.linalg.eigvalsh(fruit.covariance[:3, :3])[-1])
        numbers = (f"{value:.3f}" for value in (fruit.score, *fruit.position, spread, fruit.diameter))
        share, colour = max((share, name) for name, share in fruit.colours.items())
        table.add_row(fruit.label, *numbers, f"{share:.0%} {colour}" if share else "-")
    if fruits:
        Console(markup=False, emoji=False).print(table)
