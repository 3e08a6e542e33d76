"""TransPose's refinement: a range from the transformer's apparent size, another from depth, and their fusion."""

import math
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

import numpy as np

from transpose_ros.perception.boxes import middles, sides
from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.odds import to_chances
from transpose_ros.perception.sightings import Sightings
from transpose_ros.perception.species import SPECIES

DEPTH_STRIDE = 4
SKIN_TO_CENTRE = 0.42  # from the median of the sampled skin, as a share of the fruit's thickness
_WILDEST = 200.0  # of a log; a cell past it, or with a NaN, tells no depth and is on no fruit
_SENSOR_SPREAD = 0.015  # of a depth camera, as a share of the range
# Set on renders with exact depth, in diameters: how far the skin is from the centre, how sure that is, and its scatter.
_READ_SKIN_TO_CENTRE, _ROUND_SPREAD, _PER_FLATNESS, _PER_HIDDEN, _CURVATURE = 0.455, 0.02, 0.45, 0.8, 0.05
_READINGS = 1e-6, 1e6  # anything else marks a hole
_LEAST_MEASURED = 0.15  # share of the visible part that must have a reading
_PLAUSIBLE, _POSSIBLE = np.log(1.5), np.log(3.0)  # for a reading against the range of a typical fruit
_ANOTHER_UNIT = np.log(30.0)  # the same, and against `_USUAL_RANGE`, since a wrong calibration spoils the former
_USUAL_RANGE = 0.6

# The depth network puts each fruit where one of this size would be. It is not trusted on a taught class.
_LEARNT_DIAMETERS = np.array([*(each.diameter for each in SPECIES), np.nan])
_STEPS = np.linspace(-0.375, 0.375, 9)
_DISC = np.array([(x, y) for x in _STEPS for y in _STEPS if np.hypot(x, y) < 0.39])  # in box sizes, from its middle


class Translation(str, Enum):
    """Where a fruit's position comes from. All but FUSED are for comparison."""

    FUSED = "fused"
    TRANSFORMER = "transformer"
    DEPTH = "depth"
    PAPER = "paper"  # the mean of the transformer's and of the depth at the box's centre pixel


class Ranges(NamedTuple):
    """Distances (N,) to the fruits' centres, and their spreads as shares."""

    metres: np.ndarray
    spreads: np.ndarray


class Skins(NamedTuple):
    """K samples across the middle of each of N boxes, and what the depth network says of them."""

    pixels: np.ndarray  # (N, K, 2)
    z: np.ndarray
    errors: np.ndarray
    weights: np.ndarray  # the chances of being on a fruit, but never zero


@dataclass(frozen=True)
class DepthMap:
    """The depth network's output, read in the image's pixels."""

    channels: np.ndarray  # as in `Outputs.depth`
    zoom: np.ndarray
    camera: Camera

    def at(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For pixels (..., 2): z in metres, its mean absolute error as a share, and the chance of being on a fruit."""
        cells = pick(self.channels, pixels * self.zoom / DEPTH_STRIDE).astype(float)
        if not (sound := np.abs(cells) < _WILDEST).all():
            cells[:, ~sound.all(axis=0)] = [[np.nan], [np.nan], [-np.inf]]
        log_depth, log_spread, logit = cells
        focal = self.camera.focal * math.sqrt(self.zoom[0] * self.zoom[1])
        return np.exp(log_depth) * focal, np.exp(log_spread), to_chances(logit)

    def skins(self, boxes: np.ndarray) -> Skins:
        pixels = middles(boxes)[:, None] + _DISC * sides(boxes)[:, None]
        z, errors, on_fruit = self.at(pixels)
        return Skins(pixels, z, errors, on_fruit + 1e-6)


def typical_ranges(
    seen: Sightings,
    depth: DepthMap,
    skins: Skins,
    diameters: np.ndarray,
    thickness: np.ndarray,
    scale: float,
    rule: Translation,
) -> Ranges:
    """Where each fruit is if it has the given diameter. The spreads leave out that assumption, which both share."""
    growths = diameters / _LEARNT_DIAMETERS[np.minimum(seen.labels, len(SPECIES))]
    by_size = Ranges(diameters / 2 / np.sin(seen.half_angles), seen.half_angle_spreads)
    if rule is Translation.TRANSFORMER:
        return by_size
    if rule is Translation.PAPER:
        z, _, _ = depth.at(middles(seen.boxes))
        return by_size._replace(metres=(by_size.metres + growths * z / seen.bearings[:, 2]) / 2)

    _, z, errors, weights = skins
    # The network reads depth from how large things look, so through a bent lens it needs the local focal length.
    skin = _weighted_median(z, weights) * growths * depth.camera.bulge(seen.bearings) / seen.bearings[:, 2]
    by_depth = Ranges(skin + SKIN_TO_CENTRE * thickness * diameters, scale * _weighted_median(errors, weights))
    if rule is Translation.DEPTH:
        return by_depth
    share = by_size.spreads**2 / (by_size.spreads**2 + by_depth.spreads**2)
    share = np.where(np.isfinite(share * by_depth.metres), share, 0)
    # Both come from the same features, so their errors go together and the fused spread is no smaller.
    return by_size._replace(metres=by_size.metres * (by_depth.metres / by_size.metres) ** share)


def measured_ranges(
    seen: Sightings, skins: Skins, image: np.ndarray, thickness: np.ndarray, typical: np.ndarray
) -> Ranges:
    """Ranges from a depth camera's image, with no size prior. NaN where it has too few readings.

    Infinity where it rules out a fruit of the class, such as for one on a poster.
    """
    z, on_fruit = pick(np.asarray(image), skins.pixels).astype(float), skins.weights
    valid = (z > _READINGS[0]) & (z < _READINGS[1])
    width = 2 * np.sin(seen.half_angles)  # like the bulge from skin to centre, a share of the range
    bulge = _READ_SKIN_TO_CENTRE * thickness * width
    ranges = np.where(valid, z, 1.0) / (seen.bearings[:, 2] * (1 - bulge.clip(max=0.9)))[:, None]
    likely = np.abs(np.log(ranges / typical[:, None])) < _PLAUSIBLE
    weights = on_fruit * valid * np.where(likely, 1, 0.05)
    metres = _weighted_median(ranges, weights)
    scatter = _weighted_median(np.abs(ranges / metres[:, None] - 1), weights)
    shape = (_ROUND_SPREAD + _PER_FLATNESS * (1 - thickness) + _PER_HIDDEN * (1 - seen.visible) ** 2) * width
    spreads = np.sqrt(_SENSOR_SPREAD**2 + np.maximum(scatter - _CURVATURE * width, 0) ** 2 + shape**2)
    read = (on_fruit * valid).sum(axis=1) >= _LEAST_MEASURED * on_fruit.sum(axis=1)
    misfits, readings = np.abs(np.log(metres / typical)), metres * seen.bearings[:, 2]
    absurd = np.minimum(misfits, np.abs(np.log(readings / _USUAL_RANGE))) > _ANOTHER_UNIT
    if read.any() and absurd[read].all():
        got, likelier = readings[read][0], typical[read][0]
        raise InputError(f"depth must be in metres, but it reads {got:.3g} on a fruit about {likelier:.2g} m away")
    metres[misfits > _POSSIBLE], metres[~read] = np.inf, np.nan
    return Ranges(metres, spreads)


def pick(image: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    height, width = image.shape[-2:]
    columns = np.minimum(np.maximum(pixels[..., 0].astype(int), 0), width - 1)
    rows = np.minimum(np.maximum(pixels[..., 1].astype(int), 0), height - 1)
    return image[..., rows, columns]


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    rows, order = np.arange(len(values)), values.argsort(axis=1)
    below = weights[rows[:, None], order].cumsum(axis=1)
    return values[rows, order[rows, (below >= below[:, -1:] / 2).argmax(axis=1)]]
