"""From the network's pixels to bearings and angular sizes: all that an image says before any size is assumed."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.geometry import half_angles, norms, ray_frames, unit
from transpose_ros.perception.model import SpreadScales
from transpose_ros.perception.orientation import IMAGE_UP
from transpose_ros.perception.runtime import Outputs

_SAME_FRUIT_IOU = 0.6
ANY, SPREADS, CONCENTRATIONS = (-1e6, 1e6), (1e-6, 100.0), (0.0, 1e12)  # the ranges of a network's sound outputs
_SHARES = 0.0, 1.001
_RANGES = Outputs(_SHARES, ANY, ANY, (0.1, 1e4), SPREADS, _SHARES, ANY, ANY, CONCENTRATIONS, (0.01, 100), None)
NO_LENGTH = 1e-6  # of a direction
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

    def select(self, which: np.ndarray) -> Sightings:
        """By a mask or by rows."""
        rows = np.arange(len(self.scores))[which]
        if rows.tolist() == list(range(len(self.scores))):
            return self
        return Sightings(*[column.take(rows, axis=0) for column in self])


def candidates(outputs: Outputs, min_score: float) -> tuple[Outputs, int]:
    """The queries that may hold a fruit, and how many more were dropped for numbers that no fruit has."""
    likely = _among(outputs, (~(outputs.scores.max(axis=1) < min_score)).nonzero()[0])  # a NaN may hide a fruit
    sound = within(likely[:-1], _RANGES[:-1]) & (np.minimum(norms(likely.axes), norms(likely.bends)) > NO_LENGTH)
    dropped = len(sound) - int(np.count_nonzero(sound))
    return _among(likely, sound.nonzero()[0]) if dropped else likely, dropped


def within(columns: Sequence[np.ndarray], ranges: tuple[tuple[float, float], ...]) -> np.ndarray:
    """Which rows (N,) have all their numbers in their columns' ranges. A NaN lies in none."""
    widths = tuple(math.prod(each.shape[1:]) for each in columns)
    table = np.concatenate([each.reshape(-1, width) for each, width in zip(columns, widths, strict=True)], axis=1)
    low, high = _limits(ranges, widths)
    return np.logical_and.reduce((low <= table) & (table <= high), axis=1)


@cache
def _limits(ranges: tuple[tuple[float, float], ...], widths: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    return tuple(np.repeat(ends, widths) for ends in zip(*ranges, strict=True))


def sight(outputs: Outputs, zoom: np.ndarray, camera: Camera, scales: SpreadScales) -> Sightings:
    """One of the `candidates` for each fruit. `zoom` takes the image's pixels to the network's."""
    size = np.array([camera.width, camera.height])
    corners = np.minimum(np.maximum(outputs.boxes.reshape(-1, 2, 2) / zoom, 0), size)
    lengths = corners[:, 1] - corners[:, 0]
    keep = (lengths * zoom >= 2).all(axis=1).nonzero()[0]
    rectangles = np.concatenate([corners[:, 0], lengths], axis=1)[keep].tolist()
    scores = outputs.scores[keep].max(axis=1).tolist()
    keep = keep[np.array(cv2.dnn.NMSBoxes(rectangles, scores, 0, _SAME_FRUIT_IOU), int).ravel()]
    kept, corners = _among(outputs, keep), corners[keep]

    centres = kept.centres / zoom - 0.5
    bearings = camera.rays(centres)
    sizes = np.sqrt([kept.sizes**2 / (zoom[0] * zoom[1]), lengths[keep].prod(axis=1)])
    angles, outlines = half_angles(camera, centres, sizes)
    axes, bends = (ray_frames(bearings) @ unit([kept.axes, kept.bends])[..., None])[..., 0]
    margins = (1 + _AT_THE_EDGE * kept.sizes[:, None]) / zoom
    axis_spreads, bend_spreads = scales.axis * turn_spreads(kept.concentrations.T)
    sightings = Sightings(
        scores=kept.scores,
        boxes=corners.reshape(-1, 4),
        bearings=bearings,
        bearing_spreads=scales.centre * kept.spreads[:, 0] * 2 * angles,
        half_angles=angles,
        half_angle_spreads=scales.size * kept.spreads[:, 1],
        outlines=outlines,
        visible=kept.visible,
        cut=(np.minimum(corners[:, 0], size - corners[:, 1]) < margins).any(axis=1),
        axes=axes,
        axis_spreads=axis_spreads,
        flips=np.zeros(len(keep)),  # this network's spread allows for them
        bends=bends,
        bend_spreads=bend_spreads,
        stretches=kept.stretches,
    )
    # Far from its centre a lens model can have no inverse, and OpenCV then returns a wrong ray without a word.
    return sightings.select((norms(camera.project(bearings) - centres) < 0.5) & (angles > 0))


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
    return Outputs._make(
        [*(column.take(rows, axis=0).astype(float, copy=False) for column in outputs[:-1]), outputs.depth]
    )
