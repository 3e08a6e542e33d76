"""Observations as the tracker uses them: the way to each fruit, measured in its own diameters."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from transpose_ros.perception.colours import COLOURS
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.geometry import norms

_ANGLE, _LENGTH, _SPREAD, _SHARE = (1e-6, np.pi / 2), (1e-6, 1e6), (0.0, 1e6), (0.0, 1.001)
_REQUIRED = {
    "score": _SHARE,
    "diameter": _LENGTH,
    "observation.half_angle": _ANGLE,
    "observation.bearing_spread": _SPREAD,
    "observation.half_angle_spread": _SPREAD,
    "observation.visible": _SHARE,
    "observation.cut": _SHARE,
    "observation.focal_spread": _SHARE,
    "observation.axis_spread": _SPREAD,
    "observation.axis_flip": _SHARE,
}
_RANGES = _REQUIRED | {
    "observation.bend_spread": _SPREAD,
    "observation.outline": _ANGLE,
    "observation.range": _LENGTH,
    "observation.range_spread": _SPREAD,
}
_NUMBERS = attrgetter(*_RANGES)
_VECTORS = "observation.bearing", "observation.axis", "observation.bend", "position"
_NAMES = [*_RANGES, *_VECTORS, *["size"] * 3, *["colours"] * len(COLOURS), "covariance"]
_LOW, _HIGH = np.array([*_RANGES.values(), *[_LENGTH] * (len(_VECTORS) + 3), *[_SHARE] * len(COLOURS), (1e-12, 1e12)]).T
_OPTIONAL = np.isin(_NAMES, list(_RANGES.keys() - _REQUIRED.keys()))

_FILLS_THE_VIEW = 0.33  # half-angle; so near, an outline no longer tells where the centre is
_LEAST_SPREAD, _WIDEST_SPREAD = 0.004, 100.0
_USUAL_DEPTH_SPREAD = 0.02
_OUTLINE_SPREAD, _PER_HIDDEN, _PER_LENGTH = 0.015, 0.3, 0.06  # a box changes with leaves, and as a long fruit turns


class Views(NamedTuple):
    reach: np.ndarray  # (N, 3), from the camera to the centre, in the optical frame. It needs no size prior.
    lengths: np.ndarray  # of that
    box_reach: np.ndarray  # its length by the box alone, which is off by a factor of the fruit's own; or NaN
    ranges: np.ndarray  # metres, from a depth image; or NaN
    spreads: np.ndarray  # (N, 4): across the ray in diameters; then as shares, of the three lengths above
    focal_spreads: np.ndarray
    visible: np.ndarray
    elongation: np.ndarray  # its longest extent over its shortest
    whole: np.ndarray  # whether the image holds all of its outline
    directions: np.ndarray  # (N, 2, 3): the axis and the bend, for which a round fruit repeats its axis
    doubts: np.ndarray  # (N, 3): the axis's spread and chance of a flip, and the bend's spread or NaN
    # The rest are the single view's, which may rest on a size prior.
    scores: np.ndarray
    positions: np.ndarray  # (N, 3)
    covariances: np.ndarray  # (N, 3, 3)
    diameters: np.ndarray
    shapes: np.ndarray  # (N, 3): the extents in diameters
    colours: np.ndarray  # (N, COLOURS)

    @classmethod
    def of(cls, fruits: Sequence[Fruit]) -> Views:
        """Refuses any number that could spoil a track."""
        count = len(fruits)
        try:
            numbers = np.array(list(map(_NUMBERS, fruits)), float).reshape(count, len(_RANGES))
            vectors = np.array(list(map(_vectors, fruits)), float).reshape(count, len(_VECTORS) + 1, 3)
            covariances = np.array([each.covariance for each in fruits], float).reshape(count, 6, 6)[:, :3, :3]
            shares = [each.colours.get(name, 0) for each in fruits for name in COLOURS]
            colours = np.array(shares, float).reshape(count, len(COLOURS))
        except (AttributeError, TypeError, ValueError) as error:
            raise InputError(f"the fruit must be as `PoseEstimator.estimate` gives them: {error}") from error
        lengths, sizes = norms(vectors[:, :-1]), vectors[:, -1]
        _check(np.concatenate([numbers, lengths, sizes, colours, np.abs(covariances).max(axis=(1, 2))[:, None]], 1))

        scores, diameters, angles, across, along, visible, cut, focal_spreads = numbers.T[:8]
        outlines, ranges, range_spreads = numbers.T[-3:]
        directions, reach = vectors[:, :3] / lengths[:, :3, None], 0.5 / np.sin(angles)
        elongation = sizes.max(axis=1) / sizes.min(axis=1)
        box_spreads = np.hypot(_OUTLINE_SPREAD + _PER_LENGTH * (elongation - 1) ** 2, _PER_HIDDEN * (1 - visible))
        range_spreads = np.where(np.isnan(range_spreads + ranges), _USUAL_DEPTH_SPREAD, range_spreads / ranges)
        return cls(
            reach=directions[:, 0] * reach[:, None],
            lengths=reach,
            box_reach=0.5 / np.sin(outlines),
            ranges=ranges,
            spreads=np.array([across * reach, along, box_spreads, range_spreads]).T.clip(_LEAST_SPREAD, _WIDEST_SPREAD),
            focal_spreads=focal_spreads,
            visible=visible,
            elongation=elongation,
            whole=(cut == 0) & (angles < _FILLS_THE_VIEW),
            directions=directions[:, 1:],
            doubts=numbers[:, -6:-3],
            scores=scores,
            positions=vectors[:, 3],
            covariances=covariances,
            diameters=diameters,
            shapes=sizes / diameters[:, None],
            colours=colours,
        )

    def select(self, which: np.ndarray) -> Views:
        """By a mask."""
        return self if which.all() else Views(*[column.compress(which, axis=0) for column in self])


def _vectors(fruit: Fruit) -> tuple[np.ndarray, ...]:
    seen = fruit.observation
    return seen.bearing, seen.axis, seen.axis if seen.bend is None else seen.bend, fruit.position, fruit.size


def _check(table: np.ndarray) -> None:
    """Its columns are `_NAMES`."""
    wrong = (table < _LOW) | (table > _HIGH) | (np.isnan(table) & ~_OPTIONAL)
    if wrong.any():
        row, column = np.argwhere(wrong)[0]
        raise InputError(f"the {_NAMES[column]} of fruit {row} is NaN or out of range: {table[row, column]:g}")
