"""FusionNet's second look at a few of an image's fruit: a sharper centre, size and axis, and a check of the class."""

from typing import NamedTuple

import cv2
import numpy as np

from transpose_ros.perception.boxes import sides
from transpose_ros.perception.camera import Camera
from transpose_ros.perception.crops import WIDEST_SPAN, crop, homography, spans_around
from transpose_ros.perception.geometry import dots, norms, outers, ray_frames, unit
from transpose_ros.perception.model import LookScales
from transpose_ros.perception.odds import to_chances
from transpose_ros.perception.orientation import main_lines
from transpose_ros.perception.runtime import CropOutputs, Runtime
from transpose_ros.perception.sightings import ANY, CONCENTRATIONS, NO_LENGTH, SPREADS, Sightings, turn_spreads, within

_UNIFORM_LINE_VARIANCE = (np.pi - 2) / 2  # about each of two axes, for a line that could be any
_ANOTHER_FRUIT = 0.45, np.log(1.45)  # a look that moves the centre by so many sizes, or the size so much, has failed
_CERTAIN = 50.0  # log odds
_STEEPEST = 0.3  # the cosine from the optical axis, past which a crop could reach behind the camera
_ROLLS = np.array([[[c, -s, 0], [s, c, 0], [0, 0, 1]] for c, s in ((1, 0), (-1, 0), (0, 1), (0, -1))], float)
_ROLLED = None, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE, cv2.ROTATE_90_CLOCKWISE  # what each does to a crop
_RANGES = CropOutputs(ANY, ANY, (1e-3, 1e3), SPREADS, ANY, ANY, CONCENTRATIONS)


class Findings(NamedTuple):
    """What a look adds to each of N sightings. The first three still hold a few images later."""

    shifts: np.ndarray  # (N, 3), of the bearing, in half-angles
    growths: np.ndarray  # the logs of the half-angles' factors
    evidence: np.ndarray  # (N, classes): the logs of the factors of each class's odds against "no fruit"
    broken: np.ndarray  # whether the network gave numbers that no fruit has
    sound: np.ndarray  # whether the rest can be used
    bearing_spreads: np.ndarray
    half_angle_spreads: np.ndarray
    axes: np.ndarray
    axis_spreads: np.ndarray
    flips: np.ndarray
    bends: np.ndarray
    bend_spreads: np.ndarray


class SecondLook:
    def __init__(self, runtime: Runtime, scales: LookScales, symmetric: np.ndarray) -> None:
        """`symmetric` says of each class whether it is."""
        self.runtime, self._scales, self._symmetric = runtime, scales, symmetric

    def at(self, seen: Sightings, rgb: np.ndarray, camera: Camera) -> Findings:
        """The graph takes a fixed number of crops. Spare ones show the same fruit rolled, for an average."""
        count, (batch, side, *_) = len(seen.bearings), self.runtime.shape
        slots = np.arange(-(-count // batch) * batch)
        owners, rolls = slots % count, slots // count % len(_ROLLS)
        lengths = sides(seen.boxes)
        box_angles = np.arctan(np.tan(seen.outlines) * np.sqrt(lengths.max(axis=1) / lengths.min(axis=1)))
        frames, spans = ray_frames(seen.bearings), spans_around(seen.half_angles, box_angles)
        upright = [crop(rgb, homography(camera, *each), side) for each in zip(frames, spans, strict=True)]
        crops = np.array([_rolled(upright[owner], roll) for owner, roll in zip(owners, rolls, strict=True)])
        frames, spans = frames[owners] @ _ROLLS[rolls], spans[owners]
        runs = [self.runtime.run(crops[n : n + batch], spans[n : n + batch].astype(np.float32)) for n in slots[::batch]]
        outputs = CropOutputs(*(np.concatenate(each, dtype=float) for each in zip(*runs, strict=True)))
        found = findings(seen, outputs, frames, spans, self._scales)
        # Real bananas vary in shape far more than rendered ones, so a look does not make their place any surer.
        if (bent := ~self._symmetric[seen.labels]).any():
            found.bearing_spreads[bent] = seen.bearing_spreads[bent]
            found.half_angle_spreads[bent] = seen.half_angle_spreads[bent]
        return found


def _rolled(upright: np.ndarray, roll: int) -> np.ndarray:
    return upright if (code := _ROLLED[roll]) is None else cv2.rotate(upright, code)


def can_be_cropped(seen: Sightings) -> np.ndarray:
    return (seen.bearings[:, 2] > _STEEPEST) & (2.2 * np.tan(seen.half_angles) < WIDEST_SPAN)


def findings(
    seen: Sightings, outputs: CropOutputs, frames: np.ndarray, spans: np.ndarray, scales: LookScales
) -> Findings:
    """Crop i is of sighting i modulo their number."""
    count = len(seen.bearings)
    owned = np.arange(len(spans)) % count == np.arange(count)[:, None]
    directed = np.abs(outputs.rotations).max(axis=1).min(axis=1) > NO_LENGTH
    broken = ~(within(outputs, _RANGES) & directed)
    if broken.any():  # harmless numbers, as even a weight of zero would pass a NaN on to other fruit
        outputs = CropOutputs(*(np.where(broken, 1.0, each.T).T for each in outputs))
    mean = owned / owned.sum(axis=1, keepdims=True)

    rays = dots(frames[..., :2], (outputs.centres * spans[:, None])[:, None]) + frames[..., 2]
    angles = mean @ np.arctan(outputs.sizes * spans / 2)
    shifts, growths = (unit(mean @ rays) - seen.bearings) / seen.half_angles[:, None], np.log(angles / seen.half_angles)
    sound = (norms(shifts) < 2 * _ANOTHER_FRUIT[0]) & (np.abs(growths) < _ANOTHER_FRUIT[1])
    intact = mean @ broken == 0
    sound &= intact

    centre_errors, size_errors = (mean @ outputs.spreads).T
    bearing_spreads, half_angle_spreads = scales.centre * centre_errors * 2 * angles, scales.size * size_errors
    # The two looks err together, so each counts by its spread and the result is no surer than the better one.
    shifts *= (sound / (1 + (bearing_spreads / seen.bearing_spreads) ** 2))[:, None]
    growths *= sound / (1 + (half_angle_spreads / seen.half_angle_spreads) ** 2)

    bends, _, ends = unit((frames @ outputs.rotations).transpose(2, 0, 1))
    of_line, of_bend = outputs.concentrations.T
    weights = mean * (1 + of_line**2)
    moments = weights / weights.sum(axis=1, keepdims=True) @ outers(ends).reshape(-1, 9)
    axes, discord = main_lines(moments.reshape(-1, 3, 3))
    log_odds = scales.stem * dots(axes, mean * outputs.stem_log_odds @ ends)
    log_scores = mean @ outputs.log_scores
    evidence = np.zeros(seen.scores.shape)  # taught classes come last, and get none
    evidence[:, : log_scores.shape[1] - 1] = (
        scales.class_weight * (log_scores[:, :-1] - log_scores[:, -1:]) + scales.class_bias
    )
    return Findings(
        shifts=shifts,
        growths=growths,
        evidence=intact[:, None] * evidence.clip(-_CERTAIN, _CERTAIN),
        broken=~intact,
        sound=sound,
        bearing_spreads=np.minimum(bearing_spreads, seen.bearing_spreads),
        half_angle_spreads=np.minimum(half_angle_spreads, seen.half_angle_spreads),
        axes=axes * np.where(log_odds < 0, -1, 1)[:, None],
        axis_spreads=np.sqrt((scales.axis * turn_spreads(mean @ of_line, _UNIFORM_LINE_VARIANCE)) ** 2 + discord),
        flips=to_chances(-np.abs(log_odds)),
        bends=unit(mean * (1 + of_bend**2) @ bends),
        bend_spreads=scales.axis * turn_spreads(mean @ of_bend),
    )


def rescored(scores: np.ndarray, evidence: np.ndarray) -> np.ndarray:
    odds = scores * np.exp(evidence)
    return odds / (odds.sum(axis=1) + np.maximum(1 - scores.sum(axis=1), 1e-9))[:, None]


def corrected(seen: Sightings, shifts: np.ndarray, growths: np.ndarray, evidence: np.ndarray) -> Sightings:
    return seen._replace(
        scores=rescored(seen.scores, evidence),
        bearings=unit(seen.bearings + shifts * seen.half_angles[:, None]),
        half_angles=seen.half_angles * np.exp(growths),
    )


def sharpened(seen: Sightings, rows: np.ndarray, found: Findings) -> Sightings:
    """With the spreads and directions that were found for these rows. A failed look leaves TransPose's."""
    columns = {name: getattr(seen, name).copy() for name in Findings._fields[5:]}
    sound = found.sound.nonzero()[0]
    rows = rows[sound]
    for name, column in columns.items():
        column[rows] = getattr(found, name).take(sound, axis=0)
    return seen._replace(**columns)
