"""Whether an image carries on from the last one. What the tracker has learnt holds for one camera on one path."""

import math

import numpy as np

from transpose_ros.perception.camera import Camera

_SAME_LENS = 0.005  # radians; autofocus moves the rays by less, and the tracker allows for as much
_MOST_SPEED, _MOST_TURNING = 3.0, 2 * math.pi  # metres and radians a second
_JITTER = 0.02  # seconds
_LONG_STRIDE = 0.2  # seconds at that speed, between two images
_PROBES = np.array([(0.2, 0.2), (0.8, 0.2), (0.5, 0.5), (0.2, 0.8), (0.8, 0.8)])  # as shares of the image


class Continuity:
    def __init__(self) -> None:
        self._stamp = 0.0
        self._camera: Camera | None = None  # as it was when it last changed, so that a slow zoom adds up
        self._pose: np.ndarray | None = None
        self._strode_from: np.ndarray | None = None  # the pose before the last, if that was far from it

    def follow(self, camera: Camera, pose: np.ndarray | None, stamp: float) -> str | None:
        """Take note of an image and its camera's pose. Returns why it does not carry on from the last, if so."""
        seconds, self._stamp = abs(stamp - self._stamp), stamp
        jump = None if pose is None else self._follow_pose(pose, seconds)
        return self._follow_camera(camera) or jump

    def _follow_pose(self, pose: np.ndarray, seconds: float) -> str | None:
        """The tracker interpolates between poses, which across a jump would put the camera where it never was."""
        last, before, self._pose = self._pose, self._strode_from, pose
        needed = 0.0 if last is None else _seconds_between(last, pose)
        # The way back from a stray transform is a jump too, however long the images were apart.
        back = before is not None and _seconds_between(before, pose) < needed
        too_fast = needed > seconds + _JITTER
        self._strode_from = last if too_fast or needed > _LONG_STRIDE else None
        if back or too_fast:
            return "the camera's pose jumped (fixed_frame must be smooth, as odom is and map is not)"
        return None

    def _follow_camera(self, camera: Camera) -> str | None:
        old, change = self._camera or camera, None
        if (old.width, old.height) != (camera.width, camera.height):
            change = f"the image's size changed from {old.width}x{old.height} to {camera.width}x{camera.height}"
        elif old != camera and not _is_same_lens(old, camera):
            change = "the calibration changed"
        self._camera = camera if change else old
        return change


def _seconds_between(start: np.ndarray, end: np.ndarray) -> float:
    """For the fastest camera."""
    cosine = (np.vdot(start[:3, :3], end[:3, :3]) - 1) / 2
    metres = math.dist(start[:3, 3].tolist(), end[:3, 3].tolist())
    return max(metres / _MOST_SPEED, math.acos(min(max(cosine, -1), 1)) / _MOST_TURNING)


def _is_same_lens(old: Camera, new: Camera) -> bool:
    pixels = _PROBES * (old.width, old.height)
    return bool(np.abs(old.rays(pixels) - new.rays(pixels)).max() <= _SAME_LENS)
