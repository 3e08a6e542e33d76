"""The Fruity layout: a folder for each fruit, with motion-capture poses of the camera and of the fruit."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from transpose_ros.datasets.faults import OnFault, passing_to
from transpose_ros.datasets.labelled import Labelled, Thing
from transpose_ros.datasets.rows import number, read_rows, under_header
from transpose_ros.perception.camera import Camera
from transpose_ros.perception.files import reading
from transpose_ros.perception.images import images_in, read_rgb
from transpose_ros.perception.species import SPECIES, Species
from transpose_ros.scenes.shapes import typical_points

MARK = "[Pp]oses.csv"
_CAMERA = Camera(607.499, 607.42, 325, 231.3, 640, 480)  # its authors'
_COLUMNS = "qx", "qy", "qz", "qw", "tx", "ty", "tz"
_BY_NAME = sorted(SPECIES, key=lambda each: each.name)


def read_fruity(folder: Path, on_fault: OnFault) -> list[Labelled]:
    frames: list[Labelled] = []
    for path in sorted(folder.rglob(MARK)):
        with passing_to(on_fault), reading(path.parent, "a Fruity folder"):
            frames += _take(path)
    return frames


def _take(path: Path) -> Iterator[Labelled]:
    folder = path.parent.resolve()
    species = next(
        (each for place in (folder, folder.parent) for each in SPECIES if each.name in place.name.lower()), None
    )
    if species is None:
        raise ValueError(f"its name must hold one of {', '.join(each.name for each in SPECIES)}")
    files = sorted(images_in(folder), key=lambda file: [int(n) for n in re.findall(r"\d+", file.stem)])
    depths, images = (
        [file for file in files if ("depth" in str(file.relative_to(folder)).lower()) == kind] for kind in (True, False)
    )
    rigs = _poses(path)
    if len(images) != len(rigs) or len(depths) not in (0, len(rigs)):
        raise ValueError(f"it has {len(images)} images and {len(depths)} depth images for {len(rigs)} camera poses")

    mount, calibration = _near(folder, r"hand_eye\.csv"), _near(folder, r"camera\.yaml")
    poses = np.linalg.inv(rigs @ (_poses(mount) if mount else np.eye(4))) @ _fruit_poses(folder, species, len(rigs))
    camera = (Camera.from_yaml(calibration) if calibration else _CAMERA).resized(*read_rgb(images[0]).shape[1::-1])
    camera = replace(camera, distortion=(), distortion_model="plumb_bob")  # labelled images are taken for undistorted
    things = [_seen(species, pose, camera) for pose in poses]
    if sum(map(len, things)) < len(things) / 2:
        raise ValueError("by its poses, most images miss the fruit. Give the optical frame on the rig in hand_eye.csv")
    for index, image in enumerate(images):
        yield Labelled(image, things[index], camera.matrix, depths[index] if depths else None)


def _fruit_poses(folder: Path, species: Species, frames: int) -> np.ndarray:
    path = _near(folder, r"fruit_poses?\.csv")
    if path is None:
        raise ValueError("there is no fruit_poses.csv in it or above it")
    poses = _poses(path)
    if path.parent != folder and len(poses) == len(SPECIES):
        return poses[_BY_NAME.index(species)]
    if len(poses) not in (1, frames):
        raise ValueError(f"{path} has {len(poses)} rows: it needs one, one for each frame, or one for each class")
    return poses


def _seen(species: Species, pose: np.ndarray, camera: Camera) -> tuple[Thing, ...]:
    """The set has no boxes, so a typical fruit is drawn at the pose."""
    points = typical_points(species, 500) * species.diameter @ pose[:3, :3].T + pose[:3, 3]
    if points[:, 2].min() <= 0:
        return ()
    pixels, size = camera.project(points) + 0.5, (camera.width, camera.height)
    inside = pixels[((pixels >= 0) & (pixels <= size)).all(axis=1)]
    if len(inside) < 2:
        return ()
    box = np.concatenate([inside.min(axis=0), inside.max(axis=0)])
    return (Thing(species.name, box, position=pose[:3, 3], rotation=pose[:3, :3], visible=len(inside) / len(pixels)),)


def _near(folder: Path, pattern: str) -> Path | None:
    files = (file for place in (folder, *folder.parents[:2]) for file in sorted(place.iterdir()))
    return next((file for file in files if re.fullmatch(pattern, file.name.lower())), None)


def _poses(path: Path) -> np.ndarray:
    """Matrices (N, 4, 4) from rows of qx, qy, qz, qw, tx, ty, tz. A header that names those may reorder them."""
    with reading(path, "rows of qx, qy, qz, qw, tx, ty, tz"):
        rows = read_rows(path)
        named = any({"qw", "tx"} <= {cell.lower() for cell in cells} for cells in rows.values())
        listed = (under_header(rows, _COLUMNS) if named else rows).values()
        numbers = [
            list(map(number, cells)) for cells in dropwhile(lambda cells: re.search("[a-df-zA-DF-Z]", cells[0]), listed)
        ]
        if {len(row) for row in numbers} != {7} or not np.isfinite(values := np.array(numbers)).all():
            raise ValueError("each row needs seven finite numbers, with commas between")
        poses = np.tile(np.eye(4), (len(values), 1, 1))
        poses[:, :3, :3], poses[:, :3, 3] = Rotation.from_quat(values[:, :4]).as_matrix(), values[:, 4:]
        return poses
