"""Whether a gripper can go to a fruit now, and if not, why."""

from collections.abc import Sequence
from enum import Enum

import numpy as np
from scipy.special import chdtri

from transpose_ros.perception.tracking.settings import Settings

FRESH = 0.3  # seconds since a ready fruit was last seen
CONFIRMED = 3  # sightings
_HEADROOM = 0.92  # an arm goes at the first ready report, which is the least certain
_MISFIT = 2.5  # mean squared innovation, in spreads
_ODD_SIZE = np.log(1.8)


class Holdup(str, Enum):
    """In the order in which they are tested."""

    SKIPPED = "skipped"
    UNSEEN = "out of sight"
    CARRIED = "moves with the camera"
    AMBIGUOUS = "too like a neighbour"
    HIDDEN = "mostly hidden"
    NEW = "just seen"
    CUT = "cut by the edge"
    MOVING = "not still"
    ODD_SIZE = "wrong size for its class"
    UNCERTAIN = "range uncertain"
    OUTSIDE = "outside the workspace"


_ORDER = tuple(Holdup)
_TEXTS = np.array([*(each.value for each in _ORDER), ""], object)


def bounds(covariances: np.ndarray) -> np.ndarray:
    """The radii (N,) that hold 95% of Gaussians (N, 3, 3), to within 2%, by Satterthwaite's approximation."""
    trace, squares = np.einsum("nii->n", covariances), np.einsum("nij,nij->n", covariances, covariances)
    return np.sqrt(squares / trace * chdtri(trace**2 / squares, 0.05))


def oddly_sized(tracks: np.ndarray) -> np.ndarray:
    return np.abs(np.log(tracks["diameter"] / tracks["likely"])) > _ODD_SIZE


def holdups(tracks: np.ndarray, measured: np.ndarray, time: float, settings: Settings) -> list[str]:
    """For each track, the first reason why it is not ready, or "". `measured` covariances owe nothing to a prior."""
    moving = np.maximum(tracks["misfit"], tracks["jolt"] / 2) > _MISFIT
    uncertain = ~(bounds(measured) <= _HEADROOM * settings.tolerance)
    tests = {
        Holdup.SKIPPED: tracks["skipped"],
        Holdup.UNSEEN: time - tracks["seen"] > FRESH,
        Holdup.CARRIED: tracks["carried"],
        Holdup.AMBIGUOUS: ~tracks["sure"],
        Holdup.HIDDEN: tracks["visible"] < settings.min_visible,
        Holdup.NEW: tracks["sightings"] < CONFIRMED,
        Holdup.CUT: ~tracks["whole"] & (moving | uncertain),
        Holdup.MOVING: moving,
        Holdup.UNCERTAIN: uncertain,
        Holdup.ODD_SIZE: oddly_sized(tracks),
        Holdup.OUTSIDE: _outside(tracks["position"], settings.workspace),
    }
    return _TEXTS[np.array([*map(tests.get, _ORDER), np.ones(len(tracks), bool)]).argmax(axis=0)].tolist()


def _outside(positions: np.ndarray, workspace: Sequence[float] | None) -> np.ndarray:
    if workspace is None:
        return np.zeros(len(positions), bool)
    return np.logical_or.reduce((positions < workspace[:3]) | (positions > workspace[3:]), axis=1)
