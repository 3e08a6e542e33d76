"""When an image was taken, and from where, as a caller states them."""

from numbers import Real
from typing import Any

import cv2
import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.geometry import EYE

_LATEST = 1e10  # seconds; a date in milliseconds or nanoseconds is past it
_FARTHEST = 1e8  # metres, which leaves room for a frame at the Earth's centre
_MOST_SKEW = 0.01


def checked_moment(camera_pose: np.ndarray | None, stamp: float) -> tuple[np.ndarray | None, float]:
    return None if camera_pose is None else _rigid(camera_pose), _seconds(stamp)


def _seconds(stamp: Any) -> float:
    is_number = isinstance(stamp, Real) and not isinstance(stamp, bool)
    if not (is_number and -_LATEST < stamp < _LATEST):
        raise InputError(f"the stamp must be a number of seconds, under {_LATEST:g}, not {stamp!r}")
    return float(stamp)


def _rigid(camera_pose: np.ndarray) -> np.ndarray:
    try:
        pose = np.asarray(camera_pose).astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise InputError(f"camera_pose must be a 4x4 array of real numbers: {error}") from error
    if pose.shape != (4, 4):
        raise InputError(f"camera_pose must be 4x4, not of shape {pose.shape}")
    numbers = pose.ravel().tolist()
    if not all(abs(each) < _FARTHEST for each in numbers):
        raise InputError(f"camera_pose must be finite and in metres, not {pose.tolist()}")
    rotation = pose[:3, :3]
    errors = *(rotation.T @ rotation - EYE).ravel().tolist(), *numbers[12:15], numbers[15] - 1
    if max(map(abs, errors)) > _MOST_SKEW or cv2.determinant(rotation) < 0:
        raise InputError(f"camera_pose must be a rotation and a translation, over 0, 0, 0, 1, not {pose.tolist()}")
    return pose
