"""Pairing detections with labelled boxes, and the precision and recall that follow."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from transpose_ros.perception.boxes import areas, overlaps, shared_areas, sides
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.images import read_rgb
from transpose_ros.perception.sightings import Sightings
from transpose_ros.training.photos import Photo, usual_camera

_SMALLEST_SIDE = 16  # pixels; smaller fruit are out of an arm's reach
LEAST_IOU = 0.5
_F1_SLACK = 0.02


def match(seen: Sightings, labels: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each sighting, the index of the labelled fruit that it found, or -1. Better scores choose first."""
    iou = overlaps(seen.boxes, boxes) * (seen.labels[:, None] == labels)
    found = np.full(len(iou), -1)
    for index in np.argsort(-seen.scores.max(axis=1)):
        if iou[index].max(initial=0) >= LEAST_IOU:
            found[index] = iou[index].argmax()
            iou[:, found[index]] = 0
    return found


@dataclass(frozen=True)
class Curve:
    """Precision and recall as the threshold falls through each score. All classes count together."""

    scores: np.ndarray
    precision: np.ndarray
    recall: np.ndarray

    @classmethod
    def of(cls, scores: np.ndarray, hits: np.ndarray, labelled: int) -> "Curve":
        order = np.argsort(-scores, kind="stable")
        right = np.cumsum(hits[order])
        return cls(scores[order], right / np.arange(1, len(order) + 1), right / max(labelled, 1))

    @property
    def average_precision(self) -> float:
        return float(np.maximum.accumulate(self.precision[::-1])[::-1] @ np.diff(self.recall, prepend=0))

    @property
    def best(self) -> int:
        """The middle of the indices whose F1 is near the highest. The top is flat, so its very peak is chance."""
        f1 = 2 * self.precision * self.recall / (self.precision + self.recall + 1e-9)
        plateau = np.flatnonzero(f1 >= f1.max() - _F1_SLACK)
        return int(plateau[len(plateau) // 2])


def judged(seen: Sightings, photo: Photo) -> tuple[np.ndarray, np.ndarray]:
    """Whether each sighting is right, and whether it counts: those of small fruit or in a crowd do not."""
    found = match(seen, photo.fruits.label, photo.fruits.box)
    crowded = (shared_areas(seen.boxes, photo.crowds) > 0.5 * areas(seen.boxes)[:, None]).any(axis=1)
    counts = is_large(seen.boxes) & ~crowded
    counts[found >= 0] = is_large(photo.fruits.box)[found[found >= 0]]
    return found >= 0, counts


def photo_curve(estimator: PoseEstimator, photos: Iterable[Photo]) -> Curve:
    scores, hits, labelled = [], [], 0
    for photo in photos:
        rgb = read_rgb(photo.path)
        seen, _ = estimator.look(rgb, usual_camera(rgb))
        right, counts = judged(seen, photo)
        scores += seen.scores.max(axis=1)[counts].tolist()
        hits += right[counts].tolist()
        labelled += int(is_large(photo.fruits.box).sum())
    return Curve.of(np.array(scores), np.array(hits), labelled)


def is_large(boxes: np.ndarray) -> np.ndarray:
    return sides(boxes).max(axis=1) >= _SMALLEST_SIDE
