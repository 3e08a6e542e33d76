"""CameraInfo messages to cameras. Any object with the message's fields will do, such as one read from a bag."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from transpose_ros.perception.calibrations import LEAST_FOCAL, MOST_SKEW, usual_model
from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError

if TYPE_CHECKING:
    from sensor_msgs.msg import CameraInfo

_FOCALS = (LEAST_FOCAL, 200)  # in image widths, up to a view of a third of a degree
_MOST_OFF_IMAGE = 2  # sizes from the middle to the principal point; a window of a large sensor can have it outside
_MOST_COEFFICIENT = 1e6  # rational_polynomial's can reach thousands, and cancel


def read_camera(info: CameraInfo, width: int, height: int, rectified: bool) -> tuple[Camera, list[str]]:
    """The camera that took an image of this size, and any doubts about its calibration, as sentences.

    For a rectified image, `stereo.mount` says where that camera is.
    """
    doubts = []
    if rectified and info.p[0]:
        sensor = _camera(info, "P", np.reshape(info.p, (3, 4))[:, :3])
    elif rectified:
        sensor = _camera(info, "K", np.reshape(info.k, (3, 3)))
        doubts.append("the image is rectified but P is zero, so K stands in: have the driver fill in P")
    else:
        sensor = _camera(info, "K", np.reshape(info.k, (3, 3)), *_distortion(info))
    doubts += sensor.doubts(sensor.width, sensor.height)
    window = _window(sensor, info, rectified)
    if (window.width, window.height) != (width, height):
        doubts.append(window.doubts(width, height)[-1])  # about the scale alone, since a window may be off-centre
    return window.resized(width, height), doubts


def image_size(info: CameraInfo) -> tuple[int, int]:
    """The width and height after the driver's region of interest and binning, in both of which 0 means none."""
    roi = info.roi
    return (roi.width or info.width) // (info.binning_x or 1), (roi.height or info.height) // (info.binning_y or 1)


def _distortion(info: CameraInfo) -> tuple[tuple[float, ...], str]:
    values, model = tuple(info.d), info.distortion_model.lower()
    if any(abs(value) > _MOST_COEFFICIENT for value in values):
        raise InputError(f"the calibration's D has a value over {_MOST_COEFFICIENT:g}: calibrate the camera again")
    return usual_model(values, model) or (values, info.distortion_model)


def _camera(
    info: CameraInfo, name: str, matrix: np.ndarray, distortion: tuple[float, ...] = (), model: str = "plumb_bob"
) -> Camera:
    (fx, skew, cx), (below, fy, cy), (*last, scale) = matrix.tolist()
    camera = Camera(fx, fy, cx, cy, info.width, info.height, distortion, model)
    # Many drivers leave the last element at zero.
    if below or any(last) or scale not in (0, 1) or not abs(skew) <= MOST_SKEW * fx:
        raise InputError(f"the calibration's {name} must be fx, 0, cx over 0, fy, cy over 0, 0, 1: is it transposed?")
    off_image = max(abs(cx / info.width - 0.5), abs(cy / info.height - 0.5)) > _MOST_OFF_IMAGE
    if off_image or not all(_FOCALS[0] <= focal / info.width <= _FOCALS[1] for focal in (fx, fy)):
        raise InputError(
            f"the camera is not calibrated: no {info.width}x{info.height} camera has fx = {fx:g}, fy = {fy:g}, "
            f"cx = {cx:g} and cy = {cy:g} in pixels, so calibrate it"
        )
    return camera


def _window(sensor: Camera, info: CameraInfo, rectified: bool) -> Camera:
    roi = info.roi
    width, height = roi.width or sensor.width, roi.height or sensor.height
    if roi.x_offset + width > sensor.width or roi.y_offset + height > sensor.height:
        raise InputError(
            f"the roi of {width}x{height} at ({roi.x_offset}, {roi.y_offset}) leaves the calibration's "
            f"{sensor.width}x{sensor.height}: camera_info must give the whole sensor's size, and the roi unbinned"
        )
    if rectified and roi.do_rectify and any(info.d) and (width, height) != (sensor.width, sensor.height):
        raise InputError("roi.do_rectify moves the rectified image's window by an unstated amount: use the raw image")
    across, down = info.binning_x or 1, info.binning_y or 1
    width, height = image_size(info)
    return replace(
        sensor,
        fx=sensor.fx / across,
        fy=sensor.fy / down,
        cx=(sensor.cx - roi.x_offset) / across,
        cy=(sensor.cy - roi.y_offset) / down,
        width=width,
        height=height,
    )
