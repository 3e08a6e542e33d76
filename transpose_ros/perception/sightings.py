"""From the network's pixels to bearings and angular sizes: all that an image says before any size is assumed."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from transpose_ros.perception.boxes import areas, sides
from transpose_ros.perception.camera import Camera
from transpose_ros.perception.geometry import half_angles, ray_frames, unit
from transpose_ros.perception.model import SpreadScales
from transpose_ros.perception.orientation import IMAGE_UP
from transpose_ros.perception.runtime import Outputs

_SAME_FRUIT_IOU = 0.6
_VAST = 1e6
_AT_THE_EDGE = 0.03  # diameters
_BY_BOXES = 0.06  # diameters: the least spread of a taught fruit's centre and size
_UNIFORM_AXIS_VARIANCE = (np.pi**2 - 4) / 4  # about each of two axes, for a direction that could be any


class Sightings(NamedTuple):
    """N fruit in one image. Vectors are in the optical frame, and spreads are standard deviations."""

    scores: np.ndarray  # (N, classes)
    boxes: np.ndarray  # (N, 4), in the image's pixels
    bearings: np.ndarray  # (N, 3)
    bearing_spreads: np.ndarray
    half_angles: np.ndarray
    half_angle_spreads: np.ndarray  # as shares
    outlines: np.ndarray  # the half-angles of the boxes
    visible: np.ndarray
    cut: np.ndarray  # whether its box reaches the image's edge
    axes: np.ndarray  # (N, 3)
    axis_spreads: np.ndarray  # if the axis is the right way round
    flips: np.ndarray  # the chances that it is not
    bends: np.ndarray  # (N, 3)
    bend_spreads: np.ndarray
    stretches: np.ndarray  # (N, 3)

    @property
    def labels(self) -> np.ndarray:
        return self.scores.argmax(axis=1)

    def select(self, index: np.ndarray) -> Sightings:
        return Sightings(*(column[index] for column in self))


def candidates(outputs: Outputs, min_score: float) -> tuple[Outputs, int]:
    """The queries that may hold a fruit, and how many more were dropped for numbers that no fruit has."""
    rows = np.flatnonzero(~(outputs.scores.max(axis=1) < min_score))  # a NaN may hide a fruit
    found = _among(outputs, rows)
    lengths = np.abs([found.axes, found.bends]).max(axis=2).T
    sound = usable(found[:-1], (found.sizes, found.spreads, found.stretches, lengths))
    sound &= (np.abs(np.column_stack([found.scores, found.visible]) - 0.5) < 0.501).all(axis=1)
    return (found, 0) if sound.all() else (_among(found, sound), int((~sound).sum()))


def usable(columns: Sequence[np.ndarray], positive: Sequence[np.ndarray]) -> np.ndarray:
    """Which rows of a network's outputs are neither NaN nor vast, and clear of zero where they must be `positive`."""
    return (np.abs(np.column_stack(columns)) < _VAST).all(axis=1) & (np.column_stack(positive) > 1 / _VAST).all(axis=1)


def sight(outputs: Outputs, zoom: np.ndarray, camera: Camera, scales: SpreadScales) -> Sightings:
    """One of the `candidates` for each fruit. `zoom` takes the image's pixels to the network's."""
    boxes = (outputs.boxes / np.tile(zoom, 2)).clip(0, (camera.width, camera.height) * 2)
    keep = np.flatnonzero((sides(boxes) * zoom >= 2).all(axis=1))
    rectangles = np.hstack([boxes[keep, :2], sides(boxes[keep])]).tolist()
    scores = outputs.scores[keep].max(axis=1).tolist()
    keep = keep[np.array(cv2.dnn.NMSBoxes(rectangles, scores, 0, _SAME_FRUIT_IOU), int).ravel()]
    kept = _among(outputs, keep)

    centres = kept.centres / zoom - 0.5
    bearings = camera.rays(centres)
    sizes = np.stack([kept.sizes / np.sqrt(zoom.prod()), np.sqrt(areas(boxes[keep]))])
    angles, outlines = half_angles(camera, centres, sizes)
    frames = ray_frames(bearings)
    margins = (1 + _AT_THE_EDGE * kept.sizes[:, None]) / np.tile(zoom, 2)
    axis_spreads, bend_spreads = scales.axis * turn_spreads(kept.concentrations.T)
    sightings = Sightings(
        scores=kept.scores,
        boxes=boxes[keep],
        bearings=bearings,
        bearing_spreads=scales.centre * kept.spreads[:, 0] * 2 * angles,
        half_angles=angles,
        half_angle_spreads=scales.size * kept.spreads[:, 1],
        outlines=outlines,
        visible=kept.visible,
        cut=(np.hstack([boxes[keep, :2], (camera.width, camera.height) - boxes[keep, 2:]]) < margins).any(axis=1),
        axes=_turned(frames, kept.axes),
        axis_spreads=axis_spreads,
        flips=np.zeros(len(keep)),  # this network's spread allows for them
        bends=_turned(frames, kept.bends),
        bend_spreads=bend_spreads,
        stretches=kept.stretches,
    )
    # Far from its centre a lens model can have no inverse, and OpenCV then returns a wrong ray without a word.
    return sightings.select((np.linalg.norm(camera.project(bearings) - centres, axis=1) < 0.5) & (angles > 0))


def without_stems(seen: Sightings, taught: np.ndarray) -> Sightings:
    """Boxes teach no axis and no shape, and only roughly a centre and a size, so claim no more of these sightings."""
    if not taught.any():
        return seen
    return seen._replace(
        bearing_spreads=np.maximum(seen.bearing_spreads, taught * _BY_BOXES * 2 * seen.half_angles),
        half_angle_spreads=np.maximum(seen.half_angle_spreads, taught * _BY_BOXES),
        axes=np.where(taught[:, None], IMAGE_UP, seen.axes),
        axis_spreads=np.where(taught, np.sqrt(_UNIFORM_AXIS_VARIANCE), seen.axis_spreads),
        flips=np.where(taught, 0.5, seen.flips),
        stretches=np.where(taught[:, None], 1.0, seen.stretches),
    )


def turn_spreads(concentrations: np.ndarray, widest_variance: float = _UNIFORM_AXIS_VARIANCE) -> np.ndarray:
    """A density that falls as exp(-k * angle) has a variance of 3 / k^2 about each axis, until it fills the sphere."""
    return 1 / np.sqrt(concentrations**2 / 3 + 1 / widest_variance)


def _among(outputs: Outputs, rows: np.ndarray) -> Outputs:
    return Outputs._make([*(column[rows].astype(float) for column in outputs[:-1]), outputs.depth])


def _turned(frames: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("nij,nj->ni", frames, unit(vectors))
