"""What an image's header says, and whether the image carries on from the last one."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.tracking.tracker import REWOUND
from transpose_ros.ros.frame_names import is_fruit_frame
from transpose_ros.ros.transforms import frame_of, is_time, nanoseconds

if TYPE_CHECKING:
    from std_msgs.msg import Header

_SAME_LENS = 0.005  # radians; autofocus moves the rays by less, and the tracker allows for as much
_MOST_SPEED, _MOST_TURNING = 3.0, 2 * math.pi  # metres and radians a second
_JITTER = 0.02  # seconds
_LONG_STRIDE = 0.2  # seconds at that speed, between two images
_PROBES = np.array([(0.2, 0.2), (0.8, 0.2), (0.5, 0.5), (0.2, 0.8), (0.8, 0.8)])  # as shares of the image


def read_stamp(header: Header) -> int:
    if not is_time(header.stamp):
        raise InputError(f"the stamp ({header.stamp.sec} s, {header.stamp.nanosec} ns) is no time: fix the driver")
    return nanoseconds(header.stamp)


def read_frame(image: Header, info: Header, chosen: str | None) -> tuple[str, list[str]]:
    """The camera's optical frame, which may be nameless, and any doubts about it. `chosen` is the user's."""
    named, calibrated = frame_of(image), frame_of(info)
    frame, doubts = chosen.removeprefix("/") if chosen else named or calibrated, list[str]()
    if is_fruit_frame(frame):
        raise InputError(f"the camera's frame '{frame}' is named like a fruit's: set frame_id to another")
    if chosen:
        return frame, doubts
    if calibrated and calibrated != frame:
        doubts.append(
            f"the image is in '{frame}' but camera_info in '{calibrated}': remap camera_info if it is another "
            "camera's, or else set frame_id"
        )
    if frame.endswith("_link") and "optical" not in frame:
        doubts.append(
            f"'{frame}' is named like a body frame (x forward), but poses are along optical axes (z forward): "
            "set frame_id to the optical frame"
        )
    return frame, doubts


class Stream:
    """Remembers the last image that was used, since what the tracker has learnt holds for one clock and one camera."""

    def __init__(self) -> None:
        self.newest_ns = 0
        self._camera: Camera | None = None  # as it was when it last changed, so that a slow zoom adds up
        self._frame = ""
        self._pose: np.ndarray | None = None
        self._strode_from: np.ndarray | None = None  # the pose before the last, if that was far from it

    def has_rewound(self, stamp_ns: int) -> bool:
        return self.newest_ns - stamp_ns >= REWOUND * 1e9

    def follow(self, camera: Camera, frame: str, pose: np.ndarray | None, stamp_ns: int) -> str | None:
        """Take note of an image and its camera's pose. Returns why it does not carry on from the last, if so."""
        seconds, self.newest_ns = abs(stamp_ns - self.newest_ns) / 1e9, stamp_ns
        jump = None if pose is None else self._follow_pose(pose, seconds)
        return self._follow_camera(camera, frame) or jump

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

    def _follow_camera(self, camera: Camera, frame: str) -> str | None:
        old, change = self._camera, None
        if old is not None:
            if frame != self._frame:
                change = f"the camera's frame changed from '{self._frame}' to '{frame}'"
            elif (old.width, old.height) != (camera.width, camera.height):
                change = f"the image's size changed from {old.width}x{old.height} to {camera.width}x{camera.height}"
            elif old != camera and not _is_same_lens(old, camera):
                change = "the calibration changed"
        if old is None or change:
            self._camera, self._frame = camera, frame
        return change


def _seconds_between(start: np.ndarray, end: np.ndarray) -> float:
    """For the fastest camera."""
    cosine = (np.sum(start[:3, :3] * end[:3, :3]) - 1) / 2
    return max(math.dist(start[:3, 3], end[:3, 3]) / _MOST_SPEED, math.acos(min(max(cosine, -1), 1)) / _MOST_TURNING)


def _is_same_lens(old: Camera, new: Camera) -> bool:
    pixels = _PROBES * (old.width, old.height)
    return bool(np.abs(old.rays(pixels) - new.rays(pixels)).max() <= _SAME_LENS)
