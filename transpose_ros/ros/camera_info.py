"""CameraInfo messages to cameras. Any object with the message's fields will do, such as one read from a bag."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError

if TYPE_CHECKING:
    from sensor_msgs.msg import CameraInfo

_MAX_CENTRE_OFFSET = 0.2  # from the image's middle, as a share of its size; real lenses stay within a few percent
_MAX_RECTIFYING_TURN = 0.01  # radians: 6 mm at 0.6 m


def read_camera(info: CameraInfo, width: int, height: int, rectified: bool) -> tuple[Camera, list[str]]:
    """The camera that took an image of this size, and any doubts about its calibration, as sentences."""
    sensor, doubts = _rectified_camera(info) if rectified else (_raw_camera(info), [])
    if max(abs(sensor.cx / sensor.width - 0.5), abs(sensor.cy / sensor.height - 0.5)) > _MAX_CENTRE_OFFSET:
        doubts.append(
            f"the principal point ({sensor.cx:.0f}, {sensor.cy:.0f}) is far from the middle of "
            f"{sensor.width}x{sensor.height}: the calibration may be for another size"
        )
    window = _window(sensor, info, rectified)
    if (window.width, window.height) != (width, height):
        doubts.append(f"the calibration is for {window.width}x{window.height} and was scaled to {width}x{height}")
    return window.resized(width, height), doubts


def _raw_camera(info: CameraInfo) -> Camera:
    return _camera(info, np.reshape(info.k, (3, 3)), tuple(info.d), info.distortion_model or "plumb_bob")


def _rectified_camera(info: CameraInfo) -> tuple[Camera, list[str]]:
    projection, rotation = np.reshape(info.p, (3, 4)), np.reshape(info.r, (3, 3))
    if not projection[0, 0]:
        return _camera(info, np.reshape(info.k, (3, 3))), ["the image is rectified but P is zero, so K stands in"]
    # Drivers disagree on which of a stereo pair's frames they name, so no correction is right for all of them.
    turned = rotation.any() and np.abs(rotation - np.eye(3)).max() > _MAX_RECTIFYING_TURN
    doubts = []
    if turned or projection[:2, 3].any():
        doubts.append(
            "R or P's fourth column marks one camera of a stereo pair: poses are relative to this camera's own "
            "rectified frame, so check that the image or the frame_id parameter names that frame"
        )
    return _camera(info, projection), doubts


def _camera(
    info: CameraInfo, matrix: np.ndarray, distortion: tuple[float, ...] = (), model: str = "plumb_bob"
) -> Camera:
    (fx, _, cx), (_, fy, cy) = matrix[:2, :3].tolist()
    return Camera(fx, fy, cx, cy, info.width, info.height, distortion, model)


def _window(sensor: Camera, info: CameraInfo, rectified: bool) -> Camera:
    """The camera after the driver's region of interest and binning, in both of which 0 means none."""
    roi = info.roi
    width, height = roi.width or sensor.width, roi.height or sensor.height
    if rectified and roi.do_rectify and any(info.d) and (width, height) != (sensor.width, sensor.height):
        raise InputError("roi.do_rectify moves the rectified image's window by an unstated amount: use the raw image")
    across, down = info.binning_x or 1, info.binning_y or 1
    return replace(
        sensor,
        fx=sensor.fx / across,
        fy=sensor.fy / down,
        cx=(sensor.cx - roi.x_offset) / across,
        cy=(sensor.cy - roi.y_offset) / down,
        width=width // across,
        height=height // down,
    )
