"""A whole rotation, and its covariance, from the directions that an image can tell."""

import numpy as np

from transpose_ros.perception.geometry import angles_between, ray_frames, turns_between
from transpose_ros.perception.sightings import Sightings

_ANY_ROLL_VARIANCE = np.pi**2 / 3
_HIDDEN_STEM_SPREAD = 1.0  # radians; past it the network's axis is a guess that would jitter
_ROUND = 1.15  # longest over shortest extent; a longer fruit shows its axis even with its stem hidden
_FACING_CAMERA = np.diag([1.0, -1.0, -1.0])


def orientations(seen: Sightings, symmetric: np.ndarray, extents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rotations (N, 3, 3) of the fruit in the optical frame, and covariances (N, 3, 3) about that frame's axes."""
    hidden = (seen.axis_spreads > _HIDDEN_STEM_SPREAD) & (extents.max(axis=1) < _ROUND * extents.min(axis=1))
    axes = np.where(hidden[:, None], (0.0, -1.0, 0.0), seen.axes)
    moved = angles_between(axes, seen.axes)

    # Any rule for roll jumps at one direction. Ours does where the stem points straight away, and so cannot be seen.
    facing = ray_frames(seen.bearings) @ _FACING_CAMERA
    start = facing[:, :, 2] + 1e-3 * facing[:, :, 0]
    steady = turns_between(start / np.linalg.norm(start, axis=1, keepdims=True), axes) @ facing
    sideways = np.cross(axes, np.where(symmetric[:, None], steady[:, :, 0], seen.bends))
    sideways /= np.linalg.norm(sideways, axis=1, keepdims=True)
    rotations = np.stack([np.cross(sideways, axes), sideways, axes], axis=2)

    rolls = np.where(symmetric, _ANY_ROLL_VARIANCE, 2 * seen.bend_spreads**2)
    return rotations, along_and_across(axes, rolls, seen.axis_spreads**2 + moved**2 / 2)


def along_and_across(directions: np.ndarray, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Covariances (N, 3, 3) with one variance along each unit vector and another across it."""
    outer = directions[:, :, None] * directions[:, None]
    return along[:, None, None] * outer + across[:, None, None] * (np.eye(3) - outer)
