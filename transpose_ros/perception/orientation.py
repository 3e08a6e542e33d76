"""A whole rotation, and its covariance, from the directions that images can tell."""

from typing import NamedTuple

import numpy as np

from transpose_ros.perception.geometry import EYE, angles_between, frame_along, outers, ray_frames, turns_between, unit

ROUND = 1.15  # longest over shortest extent; a longer fruit shows its axis even with its stem hidden
HIDDEN = 1.0  # radians; past this spread a round fruit's axis is a guess that would jitter
IMAGE_UP = np.array([0.0, -1.0, 0.0])
_NO_LINE = 0.55  # radians; under it, only which end is which is in doubt
_ANY_ROLL_VARIANCE = np.pi**2 / 3
# The variance about each of two axes, by the chance of a flip. From 15% the 95% region reaches the other end.
_FLIP_VARIANCES = (0, 0.05, 0.15, 1), (0, 0.25, 1.7, np.pi**2 / 2)
_FACING_CAMERA = np.diag([1.0, -1.0, -1.0])


class Stems(NamedTuple):
    """The directions of N fruits' stems."""

    axes: np.ndarray  # (N, 3)
    spreads: np.ndarray  # if each is the right way round
    flips: np.ndarray  # the chances that it is not

    @property
    def variances(self) -> np.ndarray:
        return self.spreads**2 + np.interp(self.flips, *_FLIP_VARIANCES)

    def hidden(self, limits: np.ndarray | float = HIDDEN) -> np.ndarray:
        return (self.variances > limits**2) & (self.spreads > _NO_LINE * limits)


def orientations(
    stems: Stems, guessed: np.ndarray, up: np.ndarray, sideways: np.ndarray, roll_spreads: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rotations (N, 3, 3), and covariances (N, 3, 3) about the same frame's axes.

    A `guessed` stem points up. Each x axis is as near to `sideways` as it can be. A roll spread of NaN means any roll.
    """
    axes = np.where(guessed[:, None], up, stems.axes)
    across = stems.variances + (angles_between(axes, stems.axes) ** 2 / 2 if guessed.any() else 0)
    rolls = np.fmin(2 * roll_spreads**2, _ANY_ROLL_VARIANCE)
    return frame_along(axes, sideways), along_and_across(axes, rolls, across)


def steady_sideways(bearings: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """An x axis (N, 3) for fruit that have none of their own, from one image.

    Any rule for it jumps at one direction. This one does where the stem points straight away, and so cannot be seen.
    """
    facing = ray_frames(bearings) @ _FACING_CAMERA
    return (turns_between(unit(facing[:, :, 2] + 1e-3 * facing[:, :, 0]), axes) @ facing)[:, :, 0]


def along_and_across(directions: np.ndarray, along: np.ndarray, across: np.ndarray) -> np.ndarray:
    """Covariances (N, 3, 3) with one variance along each unit vector and another across it."""
    return (along - across)[:, None, None] * outers(directions) + across[:, None, None] * EYE


def main_lines(moments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From weighted means (N, 3, 3) of unit vectors' `outers`: the line (N, 3) of each, and their variance about it."""
    values, vectors = np.linalg.eigh(moments)
    return vectors[..., 2], np.maximum(1 - values[:, 2], 0) / 2
