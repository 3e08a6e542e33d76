"""Which fruit in this image is which track."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree

from transpose_ros.perception.geometry import dots, focal_slopes, norms, outers, unit
from transpose_ros.perception.orientation import along_and_across
from transpose_ros.perception.tracking.views import Views

_CANDIDATES = 4
_FEW_PAIRS = 2000  # for which building a tree takes longer than trying each
_GATE, _SURE, _DOUBLE = 30.0, 16.0, 9.0  # squared spreads
_MARGIN = 3.0  # a rival match that is no worse by this much makes a match ambiguous
_SLACK = np.array([0.15, 0.07])  # across and along the ray: what a track's own covariance does not foresee
_CUT_SLACK = np.array([0.3, 0.22])


class Expected(NamedTuple):
    """How M tracks should look, in the terms of `Views`."""

    reach: np.ndarray  # (M, 3)
    covariances: np.ndarray  # (M, 3, 3)
    handicaps: np.ndarray  # added to their costs: a stale or new track gives way to an established one


def nearest(points: np.ndarray, others: np.ndarray, count: int) -> np.ndarray:
    """For points (N, 3), the indices (N, up to `count`) of the nearest `others`."""
    if len(points) * len(others) < _FEW_PAIRS:
        return norms(points[:, None] - others).argsort(axis=1)[:, :count]
    tree = cKDTree(others, balanced_tree=False, compact_nodes=False)
    return tree.query(points, range(1, min(count, len(others)) + 1))[1]


def match(views: Views, expected: Expected) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each view, the index of its track or -1, whether that is beyond doubt, and whether a rival contests it.

    A view with no track is in doubt if it looks like a second sighting of another view's.
    """
    count = len(views.reach)
    tracks, contested = np.full(count, -1), np.zeros(count, bool)
    if not count or not len(expected.reach):
        return tracks, ~contested, contested
    rays = views.reach / views.lengths[:, None]
    near = nearest(rays, unit(expected.reach), _CANDIDATES)

    across, along = (views.spreads[:, :2] ** 2 + np.where(views.whole[:, None], _SLACK, _CUT_SLACK) ** 2).T
    own = along_and_across(rays, along * views.lengths**2, across)
    if views.focal_spreads.any():  # a track may have learnt the focal length's error, which its views still hold
        own += outers(views.focal_spreads[:, None] * focal_slopes(views.reach))
    covariances = own[:, None] + expected.covariances[near]
    misses = views.reach[:, None] - expected.reach[near]
    distances = dots(misses, np.linalg.solve(covariances, misses[..., None])[..., 0])
    costs = np.where(
        distances < np.where(views.whole, _GATE, _SURE)[:, None], distances + expected.handicaps[near], np.inf
    )

    rivals = np.bincount(near.ravel()).nonzero()[0]
    table = np.full((count, len(rivals)), np.inf)
    table[np.arange(count)[:, None], rivals.searchsorted(near)] = costs
    rows, chosen = linear_sum_assignment(np.minimum(table, _GATE + expected.handicaps.max()))
    possible = np.isfinite(table[rows, chosen])
    rows, chosen = rows[possible], chosen[possible]
    close = table[rows, chosen, None] + _MARGIN
    tracks[rows] = rivals[chosen]
    contested[rows] = (table[rows] < close).sum(axis=1) + (table.T[chosen] < close).sum(axis=1) != 2
    least = distances.min(axis=1)
    return tracks, ~contested & np.where(tracks < 0, least > _DOUBLE, least < _SURE), contested
