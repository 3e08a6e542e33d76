"""Boxes in YOLO's format: a text file for each photo, beside it or in a `labels` folder that mirrors `images`."""

from pathlib import Path

import cv2
import numpy as np

from transpose_ros.datasets.faults import OnFault, passing_to
from transpose_ros.datasets.labelled import Labelled, Thing
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.files import read_text, reading, yaml_documents
from transpose_ros.perception.images import images_in, read_image

_NAME_LISTS = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt")
_ROUNDING = 0.05  # tools let a box reach a little past the image


def read_yolo(folder: Path, on_fault: OnFault) -> list[Labelled]:
    """A photo without a text file holds no fruit, unless no photo in its folder has one."""
    files = {image: _labels_of(image) for image in images_in(folder)}
    labelled = {image.parent for image, file in files.items() if file}
    used = {file for file in files.values() if file}
    for parent in {file.parent for file in used}:
        for stray in sorted(set(parent.glob("*.txt")) - used):
            if stray.name not in _NAME_LISTS and _holds_labels(stray):
                on_fault(InputError(f"{stray} holds labels, but there is no photo of that name"))
    names, photos = {place: _names(place, folder) for place in {file.parent for file in used}}, []
    for image, file in files.items():
        if image.parent in labelled:
            with passing_to(on_fault):
                photos.append(_photo(image, file, names[file.parent]) if file else Labelled(image))
    return photos


def _holds_labels(file: Path) -> bool:
    try:
        return read_text(file).lstrip()[:1].isdigit()
    except (OSError, ValueError):
        return False


def _labels_of(image: Path) -> Path | None:
    parts = image.with_suffix(".txt").parts
    mirrors = [(*parts[:n], "labels", *parts[n + 1 :]) for n, part in enumerate(parts) if part.lower() == "images"]
    places = [*reversed(mirrors), parts, (*parts[:-1], "labels", parts[-1])]
    return next(filter(Path.is_file, (Path(*place) for place in places)), None)


def _names(start: Path, root: Path) -> dict[int, str]:
    """From the nearest list of classes. Without one, classes go by their numbers."""
    inside = [each for each in (start, *start.parents) if each.is_relative_to(root)]
    for place in [*inside, start, start.parent, root.parent]:
        for path in [*filter(Path.is_file, (place / name for name in _NAME_LISTS)), *sorted(place.glob("data*.y*ml"))]:
            with reading(path, "a list of classes"):
                is_yaml = path.name not in _NAME_LISTS
                names = yaml_documents(read_text(path))[0]["names"] if is_yaml else _lines(path)
                if isinstance(names, str):
                    raise ValueError("names must be a list, as in [apple, lemon]")
                return {
                    int(n): str(name) for n, name in (names.items() if isinstance(names, dict) else enumerate(names))
                }
    return {}


def _photo(image: Path, file: Path, names: dict[int, str]) -> Labelled:
    try:
        size, things = read_image(image, cv2.IMREAD_GRAYSCALE).shape[1::-1], []
    except InputError:
        return Labelled(image)  # whoever reads it is told, and can go on with the others
    with reading(file, "YOLO labels"):
        lines = _lines(file)
    for number, line in enumerate(lines, 1):
        if line.strip():
            with reading(f"{file}, line {number}", "a YOLO label"):
                label, box = _parsed(line)
                if names and label not in names:
                    raise ValueError(f"class {label} is not among the {len(names)} listed, which count from 0")
                things.append(Thing(names.get(label, str(label)), box * (size * 2)))
    return Labelled(image, tuple(things))


def _parsed(line: str) -> tuple[int, np.ndarray]:
    """A class, then the box's middle and size or a polygon's corners, as shares of the image. A score may follow."""
    label, *values = map(float, line.replace(",", ".").split())
    if not label.is_integer() or len(values) < 4:
        raise ValueError("it needs a class's number, then x, y, width and height, with spaces between")
    if not all(-_ROUNDING <= value <= 1 + _ROUNDING for value in values):
        raise ValueError("x, y, width and height must be shares of the image from 0 to 1, not pixels")
    points = np.reshape(values[: len(values) // 2 * 2], (-1, 2))
    low, high = points[0] + np.outer((-0.5, 0.5), points[1]) if len(points) == 2 else (points.min(0), points.max(0))
    return int(label), np.concatenate([low, high]).clip(0, 1)


def _lines(path: Path) -> list[str]:
    return read_text(path).rstrip().splitlines()
