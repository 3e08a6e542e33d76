"""Finds every labelled set under a folder, and reads each in its own format."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import numpy as np

from transpose_ros.datasets import bop, coco, fruity, kitti, positions, ycb_video, yolo
from transpose_ros.datasets.faults import OnFault, passing_to, refuse
from transpose_ros.datasets.labelled import Labelled, Thing
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.files import read_json, reading
from transpose_ros.perception.images import images_in
from transpose_ros.perception.species import SPECIES, Species

_BY_LAYOUT = bop.read_bop, ycb_video.read_ycb_video, kitti.read_kitti, fruity.read_fruity
_LABEL_WORDS = b"annotations", b"instances", b"frames", b"categories", b"file_name", b"licenses"
_MOST_NAMED = 10
_BY_CONTENT = (
    ("COCO boxes", coco.is_coco, coco.read_coco),
    ("a list of depth images", kitti.is_depth_list, kitti.read_depth_list),
    ("a list of positions", positions.is_positions, positions.read_positions),
)


def read_sets(
    folders: Iterable[Path],
    species: tuple[Species, ...] = SPECIES,
    renames: Mapping[str, str] | None = None,
    on_fault: OnFault = refuse,
) -> list[Labelled]:
    """Classes go by name, in any case, after `renames`. A COCO file may stand in place of a folder.

    A file that cannot be used is passed to `on_fault`, and left out if that returns.
    """
    images = [image for folder in folders for image in _read(folder, on_fault)]
    if missing := [image.path for image in images if not image.path.is_file()]:
        on_fault(InputError(f"{len(missing)} of the labelled images cannot be found: {_some(missing)}"))
        images = [image for image in images if image.path.is_file()]
    renames = {class_name(old): class_name(new) for old, new in (renames or {}).items()}
    if unused := renames.keys() - (names := {class_name(name) for name in class_counts(images)}):
        raise InputError(f"there is no class '{min(unused)}' to rename: the labels have {', '.join(sorted(names))}")

    tidied = []
    for image in images:
        things = [each._replace(name=renames.get(name := class_name(each.name), name)) for each in image.things]
        with passing_to(on_fault):
            tidied.append(
                replace(image, things=tuple(each for each in things if _has_area(each, image)), species=species)
            )
    return tidied


def read_unboxed(folder: Path, species: tuple[Species, ...] = SPECIES) -> list[Labelled]:
    """Photos full of one kind of fruit, in a folder for each class."""
    photos = [
        Labelled(path, species=species, unboxed=label)
        for label, each in enumerate(species)
        for path in images_in(folder / each.name)
    ]
    if not photos:
        raise InputError(f"{folder}: holds no images in folders named {', '.join(each.name for each in species)}")
    return photos


def require_known(images: list[Labelled]) -> None:
    """Refuse photos whose boxes would all be taken for background, which is never what was meant."""
    photos = [image for image in images if image.matrix is None]
    if (names := class_counts(photos)) and all(photo.empty for photo in photos):
        raise InputError(
            f"the labels have {', '.join(sorted(names))}, and the model knows "
            f"{', '.join(each.name for each in photos[0].species)}. "
            "`--rename OLD=NEW` matches a name, and `transpose teach` adds a class"
        )


def class_name(text: str) -> str:
    return "_".join(normalize("NFKC", text).lower().replace("-", " ").split())


def class_counts(images: Iterable[Labelled]) -> Counter:
    return Counter(thing.name for image in images for thing in image.things if not thing.crowd)


def _read(folder: Path, on_fault: OnFault) -> list[Labelled]:
    faults: list[InputError] = []
    images = [image for read in _BY_LAYOUT for image in read(folder, faults.append)]
    for path in [folder] if folder.is_file() else sorted(filter(Path.is_file, folder.rglob("*.json"))):
        if not path.name.startswith(("scene_", ".")):
            with passing_to(faults.append):
                images += _read_json(path)
    if not (images or faults):
        with passing_to(faults.append):
            images = yolo.read_yolo(folder, faults.append)
    if not (images or faults):
        formats = "COCO, YOLO, BOP, YCB-Video, KITTI or Fruity format"
        cause = f"holds no labelled images in {formats}" if folder.exists() else "does not exist"
        faults.append(InputError(f"{folder} {cause}"))
    for fault in faults:
        on_fault(fault)
    return images


def _read_json(path: Path) -> list[Labelled]:
    try:
        with reading(path, "JSON"):
            content = read_json(path)
    except InputError:
        if _looks_like_labels(path):
            raise
        return []
    for kind, recognises, read in _BY_CONTENT:
        if recognises(path, content):
            with reading(path, kind):
                return read(path, content)  # type: ignore[operator]
    return []


def _looks_like_labels(path: Path) -> bool:
    """By its name and beginning, so that an editor's settings in the folder are no fault, and a cut-off split is."""
    with reading(path, "JSON"), path.open("rb") as file:
        start = path.name.encode(errors="replace") + file.read(4096).replace(b"\0", b"")
    return any(word in start for word in _LABEL_WORDS)


def _some(paths: list[Path]) -> str:
    return ", ".join(map(str, paths[:_MOST_NAMED])) + ", ..." * (len(paths) > _MOST_NAMED)


def _has_area(thing: Thing, image: Labelled) -> bool:
    """A stray click in a labelling tool has none, and nor has an object that is wholly hidden."""
    x0, y0, x1, y1 = thing.box
    if not np.isfinite(thing.box).all():
        raise InputError(f"{image.path}: a box has a value that is not a finite number")
    if (x1 < x0 or y1 < y0) and image.matrix is None:
        raise InputError(f"{image.path}: a box has a negative width or height")
    return bool(x1 > x0 and y1 > y0)
