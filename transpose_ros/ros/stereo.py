"""Where a rectified image is seen from, in the frame that it names: CameraInfo's R and the fourth column of its P."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.spatial.transform import Rotation

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.fruit import Fruit

if TYPE_CHECKING:
    from sensor_msgs.msg import CameraInfo

# What a rectified image's frame may be: its camera's, its own rectified one, or the left camera's rectified one.
CAMERA, RECTIFIED, LEFT = FRAMES = ("camera", "rectified", "left")

_NO_TURN = 1e-3  # radians: 0.6 mm at 0.6 m
_MOST_BASELINE = 2.0  # metres


def mount(info: CameraInfo, named: str | None) -> tuple[np.ndarray | None, list[str]]:
    """The rectified frame's pose (4, 4) in the `named` one of FRAMES, or None if they are one; and any doubt.

    By the messages' definitions an image names its camera's frame, so that is the default.
    """
    if not info.p[0] or named == RECTIFIED or not (info.p[3] or info.p[7] or _is_turned(info)):
        return None, []
    pose, baseline = np.eye(4), -np.array([info.p[3] / info.p[0], info.p[7] / info.p[5], 0])
    if named == LEFT:
        if not np.abs(baseline).max() <= _MOST_BASELINE:
            raise InputError(f"P's fourth column gives a baseline of {baseline[:2]} m: calibrate the pair in metres")
        pose[:3, 3] = baseline
    elif _is_turned(info):
        pose[:3, :3] = _rotation(info).T
    doubt = (
        f"P's fourth column marks the right camera of a stereo pair, {baseline[0]:.3f} m from the left one, and "
        f"drivers differ in whose frame they name: set stereo_frame to {CAMERA} if it is its own, or else to {LEFT}"
    )
    return pose, [doubt] if named is None and baseline.any() else []


def moved(fruits: Sequence[Fruit], pose: np.ndarray) -> list[Fruit]:
    """In the frame in which theirs has this pose."""
    rotation, turn, blocks = pose[:3, :3], Rotation.from_matrix(pose[:3, :3]), np.kron(np.eye(2), pose[:3, :3])
    return [
        replace(
            fruit,
            position=rotation @ fruit.position + pose[:3, 3],
            orientation=(turn * Rotation.from_quat(fruit.orientation)).as_quat(),
            covariance=blocks @ fruit.covariance @ blocks.T,
        )
        for fruit in fruits
    ]


def _is_turned(info: CameraInfo) -> bool:
    """Some drivers leave R at zero."""
    return any(info.r) and not np.abs(np.reshape(info.r, (3, 3)) - np.eye(3)).max() <= _NO_TURN


def _rotation(info: CameraInfo) -> np.ndarray:
    matrix = np.reshape(info.r, (3, 3))
    bounded = np.abs(matrix).max() < 2
    if not (bounded and np.abs(matrix @ matrix.T - np.eye(3)).max() < 0.01 and np.linalg.det(matrix) > 0):
        raise InputError("the calibration's R is no rotation: calibrate the camera again")
    return Rotation.from_matrix(matrix).as_matrix()  # files round it
