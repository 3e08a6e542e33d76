"""Observations as the tracker uses them: the way to each fruit, measured in its own diameters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.fruit import Fruit

_FILLS_THE_VIEW = 0.33  # half-angle; so near, an outline no longer tells where the centre is
_LEAST_SPREAD = 0.004


class Views(NamedTuple):
    reach: np.ndarray  # (N, 3), from the camera to the centre, in the optical frame. It needs no size prior.
    spreads: np.ndarray  # (N, 2): across the ray in diameters, and along it as a share
    ranges: np.ndarray  # metres, from a depth image; NaN without
    range_spreads: np.ndarray  # as shares
    visible: np.ndarray
    whole: np.ndarray  # whether the image holds all of its outline

    @classmethod
    def of(cls, fruits: Sequence[Fruit]) -> Views:
        seen = [fruit.observation for fruit in fruits]
        bearings = np.array([each.bearing for each in seen], float).reshape(-1, 3)
        columns = [
            (o.half_angle, o.bearing_spread, o.half_angle_spread, o.visible, o.cut, o.range, o.range_spread)
            for o in seen
        ]
        table = np.array(columns, float).reshape(-1, 7)
        angles, across, along, visible, cut, ranges, range_spreads = table.T
        if not (np.isfinite(bearings).all() and np.isfinite(table[:, :5]).all() and (angles > 0).all()):
            raise InputError("a fruit's observation holds NaN, infinity or a size of zero")
        lengths = 0.5 / np.sin(angles)
        return cls(
            reach=bearings * lengths[:, None],
            spreads=np.column_stack([across * lengths, along]).clip(_LEAST_SPREAD),
            ranges=ranges,
            range_spreads=range_spreads / ranges,
            visible=visible,
            whole=(cut == 0) & (angles < _FILLS_THE_VIEW),
        )

    def select(self, index: np.ndarray) -> Views:
        return Views(*(column[index] for column in self))
