"""How well the stem's direction is found: in space on renders, and in the image on real photos."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.special import chdtri

from transpose_ros.datasets.faults import OnFault, passing_to
from transpose_ros.datasets.labelled import Labelled, usual_camera
from transpose_ros.datasets.stems import Stem
from transpose_ros.evaluation.detection import LEAST_IOU
from transpose_ros.perception.boxes import overlaps
from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.fruit import Fruit, stem_place
from transpose_ros.perception.geometry import angles_between
from transpose_ros.perception.images import read_rgb
from transpose_ros.perception.species import SPECIES

_IN_95_2D, IN_95 = chdtri((2, 3), 0.05)  # squared spreads, by the chi-squared distribution
_ON_THE_END = 0.3  # diameters; what a pixel shows is the fruit's end if it is no nearer than this


def an_end_shows(image: Labelled, truth: int, camera: Camera, depth: np.ndarray) -> bool:
    """Whether the stem or the calyx is on the camera's side of the fruit, in the image and behind nothing."""
    position, symmetric = image.positions[truth], image.species[image.labels[truth]].symmetric
    offsets = stem_place(image.extents[truth], symmetric) * [(1, 1, 1), (1, 1, -1)] @ image.rotations[truth].T
    for end in position + 0.95 * offsets[(offsets @ position < 0) | (not symmetric)]:
        column, row = camera.project(end)[0].round().astype(int)
        inside = 0 <= row < camera.height and 0 <= column < camera.width
        if inside and not depth[row, column] < end[2] - _ON_THE_END * image.diameters[truth]:
            return True
    return False


def in_95(fruit: Fruit, true_rotation: np.ndarray, symmetric: bool) -> bool:
    """Whether the true orientation is in the fruit's 95% region. A symmetric fruit's roll does not count."""
    rotation, covariance = Rotation.from_quat(fruit.orientation).as_matrix(), fruit.covariance[3:, 3:]
    if symmetric:
        angle = angles_between(rotation[None, :, 2], true_rotation[None, :, 2])[0]
        return bool(angle**2 / (rotation[:, 0] @ covariance @ rotation[:, 0]) <= _IN_95_2D)
    turn = Rotation.from_matrix(true_rotation @ rotation.T).as_rotvec()
    return bool(turn @ np.linalg.solve(covariance, turn) <= IN_95)


def measure_photos(estimator: PoseEstimator, stems: Iterable[Stem], on_fault: OnFault) -> dict[str, float | None]:
    """Median degrees in the image, beside those of always answering "up". A fruit that is not found counts as 180."""
    errors, turned, known, up = [], [], [], []
    for stem, rgb, fruits in _estimated(estimator, stems, on_fault):
        box, truth = stem.photo.boxes[0], stem.direction
        fruit = _fruit_in(fruits, box)
        errors.append(_degrees(_direction(fruit, rgb, stem.sign), truth) if fruit else 180.0)
        up.append(_degrees(np.array([0, -1]), truth))
        known += errors[-1:] * bool(fruit and fruit.stem is not None)
        extents = SPECIES[stem.photo.labels[0]].extents
        if fruit and extents[2] > 1.2 * extents[0]:
            other, box = np.rot90(rgb), np.array([box[1], rgb.shape[1] - box[2], box[3], rgb.shape[1] - box[0]])
            if again := _fruit_in(estimator.estimate(other, usual_camera(other)), box):
                x, y, z = Rotation.from_quat(fruit.orientation).as_matrix()[:, 2]
                turned.append(_degrees(Rotation.from_quat(again.orientation).as_matrix()[:, 2], np.array([y, -x, z])))
    if not errors:
        raise InputError("no image could be used")
    return {
        "fruit": len(errors),
        "stem_degrees": float(np.median(errors)),
        "up_degrees": float(np.median(up)),
        "over_90_degrees": float(np.mean(np.greater(errors, 90))),
        "with_stem_point": len(known) / len(errors),
        "of_those_over_45_degrees": float(np.mean(np.greater(known, 45))) if known else None,
        "long_fruit_turned": len(turned),
        "turned_degrees": float(np.median(turned)) if turned else None,
        "turned_within_15": float(np.mean(np.less(turned, 15))) if turned else None,
    }


def _estimated(
    estimator: PoseEstimator, stems: Iterable[Stem], on_fault: OnFault
) -> Iterator[tuple[Stem, np.ndarray, list[Fruit]]]:
    """Each stem whose photo can be used, with that photo and its fruit."""
    for path, together in groupby(stems, lambda stem: stem.photo.path):
        with passing_to(on_fault):
            rgb = read_rgb(path)
            fruits = estimator.estimate(rgb, usual_camera(rgb))
            yield from ((stem, rgb, fruits) for stem in together)


def _fruit_in(fruits: list[Fruit], box: np.ndarray) -> Fruit | None:
    iou = overlaps(np.reshape([fruit.box for fruit in fruits], (-1, 4)), box[None])[:, 0]
    return fruits[iou.argmax()] if iou.max(initial=0) >= LEAST_IOU else None


def _direction(fruit: Fruit, rgb: np.ndarray, sign: int) -> np.ndarray:
    """As `Stem.direction`, for the end that was labelled."""
    offset = stem_place(fruit.size, fruit.observation.bend is None) * (1, 1, sign)
    end = fruit.position + Rotation.from_quat(fruit.orientation).apply(offset)
    return sign * (usual_camera(rgb).project(end)[0] + 0.5 - np.reshape(fruit.box, (2, 2)).mean(axis=0))


def _degrees(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.degrees(angles_between(*(np.pad(each, (0, 3 - len(each)))[None] for each in (a, b)))[0]))
