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
    zoom = math.sqrt(cv2.contourArea(marks)) / (2 * _MARK * side)
    left, top, shrink = 0, 0, 1
    if zoom > _ALIASING:
        columns, rows = _surroundings(marks, rgb.shape[1], rgb.shape[0])
        rgb, left, top = rgb[rows, columns], columns.start, rows.start
    while zoom / shrink > _ALIASING and min(rgb.shape[:2]) >= 2:
        height, width = rgb.shape[0] // 2, rgb.shape[1] // 2
        rgb, shrink = cv2.resize(rgb[: 2 * height, : 2 * width], (width, height)), 2 * shrink
    to_shrunk = np.array([[1, 0, (1 - shrink) / 2 - left], [0, 1, (1 - shrink) / 2 - top], [0, 0, shrink]])
    to_places = np.array([[1, 0, (1 - side) / 2], [0, 1, (1 - side) / 2], [0, 0, side]])
    warp, flags = to_shrunk @ to_pixels @ to_places / shrink, cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(rgb, warp, (side, side), flags=flags, borderValue=(PADDING,) * 3)


def _surroundings(marks: np.ndarray, width: int, height: int) -> tuple[slice, slice]:
    """The columns and rows that a crop with these marks can reach, and at least one of each."""
    xs, ys = marks.T.tolist()
    x, y = sum(xs) / len(xs), sum(ys) / len(ys)
    reach = _CORNERS * max(max(xs) - x, x - min(xs), max(ys) - y, y - min(ys))

    def around(middle: float, size: int) -> slice:
        first = int(min(max(middle - reach, 0), size - 1))
        return slice(first, int(min(max(middle + reach, first + 1), size)))

    return around(x, width), around(y, height)
