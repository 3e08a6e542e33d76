"""Whether a gripper can go to a fruit now, and if not, why."""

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


_TEXTS = np.array([*(each.value for each in Holdup), ""], object)


def bounds(covariances: np.ndarray) -> np.ndarray:
    """The radii (N,) that hold 95% of Gaussians (N, 3, 3), to within 2%, by Satterthwaite's approximation."""
    trace, squares = np.einsum("nii->n", covariances), np.einsum("nij,nij->n", covariances, covariances)
    return np.sqrt(squares / trace * chdtri(trace**2 / squares, 0.05))


def oddly_sized(tracks: np.ndarray) -> np.ndarray:
    return np.abs(np.log(tracks["diameter"] / tracks["likely"])) > _ODD_SIZE


def holdups(tracks: np.ndarray, measured: np.ndarray, time: float, settings: Settings) -> list[str]:
    """For each track, the first reason why it is not ready, or "". `measured` covariances owe nothing to a prior."""
    low, high = np.reshape((-np.inf,) * 3 + (np.inf,) * 3 if settings.workspace is None else settings.workspace, (2, 3))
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
        Holdup.OUTSIDE: ((tracks["position"] < low) | (tracks["position"] > high)).any(axis=1),
    }
    return _TEXTS[np.argmax([*(tests[each] for each in Holdup), np.ones(len(tracks), bool)], axis=0)].tolist()
