"""Observations as the tracker uses them: the way to each fruit, measured in its own diameters."""

from __future__ import annotations

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.fruit import Fruit

_NUMBERS = attrgetter(
    *("half_angle", "bearing_spread", "half_angle_spread", "visible", "cut", "outline", "range", "range_spread"),
    *("axis_spread", "axis_flip", "bend_spread"),
)
_REQUIRED = [0, 1, 2, 3, 4, 8, 9]  # of those
_FILLS_THE_VIEW = 0.33  # half-angle; so near, an outline no longer tells where the centre is
_LEAST_SPREAD = 0.004
_USUAL_DEPTH_SPREAD = 0.02
_OUTLINE_SPREAD, _PER_HIDDEN, _PER_LENGTH = 0.015, 0.3, 0.06  # a box changes with leaves, and as a long fruit turns


class Views(NamedTuple):
    reach: np.ndarray  # (N, 3), from the camera to the centre, in the optical frame. It needs no size prior.
    box_reach: np.ndarray  # its length by the box alone, which is off by a factor of the fruit's own; or NaN
    ranges: np.ndarray  # metres, from a depth image; or NaN
    spreads: np.ndarray  # (N, 4): across the ray in diameters; then as shares, of the three lengths above
    visible: np.ndarray
    elongation: np.ndarray  # its longest extent over its shortest
    whole: np.ndarray  # whether the image holds all of its outline
    directions: np.ndarray  # (N, 2, 3): the axis and the bend, for which a round fruit repeats its axis
    doubts: np.ndarray  # (N, 3): the axis's spread and chance of a flip, and the bend's spread or NaN

    @classmethod
    def of(cls, fruits: Sequence[Fruit]) -> Views:
        seen = [fruit.observation for fruit in fruits]
        vectors = [(each.bearing, each.axis, each.axis if each.bend is None else each.bend) for each in seen]
        directions = np.array(vectors, float).reshape(-1, 3, 3)
        table = np.array(list(map(_NUMBERS, seen)), float).reshape(-1, 11)
        angles, across, along, visible, cut, outlines, ranges, range_spreads = table.T[:8]
        if not (np.isfinite(directions).all() and np.isfinite(table[:, _REQUIRED]).all() and (angles > 0).all()):
            raise InputError("a fruit's observation holds NaN, infinity or a size of zero")
        lengths, sizes = 0.5 / np.sin(angles), np.reshape([fruit.size for fruit in fruits], (-1, 3))
        elongation = sizes.max(axis=1) / sizes.min(axis=1)
        box_spreads = np.hypot(_OUTLINE_SPREAD + _PER_LENGTH * (elongation - 1) ** 2, _PER_HIDDEN * (1 - visible))
        range_spreads = np.nan_to_num(range_spreads / ranges, nan=_USUAL_DEPTH_SPREAD)
        return cls(
            reach=directions[:, 0] * lengths[:, None],
            box_reach=0.5 / np.sin(outlines),
            ranges=ranges,
            spreads=np.column_stack([across * lengths, along, box_spreads, range_spreads]).clip(_LEAST_SPREAD),
            visible=visible,
            elongation=elongation,
            whole=(cut == 0) & (angles < _FILLS_THE_VIEW),
            directions=directions[:, 1:],
            doubts=table[:, 8:],
        )

    def select(self, index: np.ndarray) -> Views:
        return Views(*(column[index] for column in self))
