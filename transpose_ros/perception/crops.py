"""Crops as a camera turned towards a fruit would take them, so that it looks the same anywhere in any image.

That camera has a frame (3, 3), whose columns are its axes in the optical frame, and a span: the width of its square
view at a distance of 1. Places in a crop run from -0.5 to 0.5.
"""

import math

import cv2
import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.letterbox import PADDING

WIDEST_SPAN = 1.8
_PER_SIZE, _PER_BOX = 1.45, 1.25
_MARK = 0.24  # four marks lie about on the fruit's outline, and there the crop is exact through any lens
_MARKS = _MARK * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)], np.float32)
_CORNERS = 2.4  # how much further out than the marks a crop can reach
_ALIASING = 1.6  # pixels of the image to one of the crop


def spans_around(half_angles: np.ndarray, box_angles: np.ndarray) -> np.ndarray:
    """Spans that hold a fruit and some stalk, given the half-angles of its sphere and of its box's longer side."""
    return np.minimum(2 * np.maximum(_PER_SIZE * np.tan(half_angles), _PER_BOX * np.tan(box_angles)), WIDEST_SPAN)


def rays_through(places: np.ndarray, frame: np.ndarray, span: float) -> np.ndarray:
    """Rays (N, 3) in the optical frame through places (N, 2), each one deep along the crop's axis."""
    return span * places @ frame[:, :2].T + frame[:, 2]


def homography(camera: Camera, frame: np.ndarray, span: float) -> np.ndarray:
    """From places in a crop to the image's pixels."""
    return cv2.getPerspectiveTransform(_MARKS, camera.project(rays_through(_MARKS, frame, span)).astype(np.float32))


def crop(rgb: np.ndarray, to_pixels: np.ndarray, side: int) -> np.ndarray:
    """`side` pixels square, and grey past the image's edge."""
    marks = cv2.perspectiveTransform(_MARKS[None], to_pixels)[0]
    warp = to_pixels @ np.array([[1, 0, (1 - side) / 2], [0, 1, (1 - side) / 2], [0, 0, side]])
    zoom = math.sqrt(cv2.contourArea(marks)) / (2 * _MARK * side)
    if zoom > _ALIASING:
        middle, size = marks.sum(axis=0) / len(marks), np.array(rgb.shape[1::-1])
        reach = _CORNERS * np.abs(marks - middle).max()
        first = np.minimum(np.maximum(middle - reach, 0), size - 1).astype(int)
        (x, y), (right, bottom) = first, np.minimum(np.maximum(middle + reach, first + 1), size).astype(int)
        rgb, warp = rgb[y:bottom, x:right], np.array([[1, 0, -x], [0, 1, -y], [0, 0, 1]]) @ warp
    while zoom > _ALIASING and min(rgb.shape[:2]) >= 2:
        height, width = rgb.shape[0] // 2, rgb.shape[1] // 2
        rgb, zoom = cv2.resize(rgb[: 2 * height, : 2 * width], (width, height)), zoom / 2
        warp = np.array([[0.5, 0, -0.25], [0, 0.5, -0.25], [0, 0, 1]]) @ warp
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(rgb, warp, (side, side), flags=flags, borderValue=(PADDING,) * 3)
