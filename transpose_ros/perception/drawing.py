"""Fruit drawn on the image that they were found in."""

import math
from functools import lru_cache

import cv2
import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.fruit import Fruit, readiness, stems_of
from transpose_ros.perception.geometry import matrices, norms

_COLOURS = {
    "apple": (255, 80, 80),
    "avocado": (110, 230, 110),
    "banana": (255, 240, 160),
    "orange": (255, 160, 40),
    "lemon": (240, 240, 40),
}
_READY, _STEM = (0, 255, 255), (255, 50, 255)
_AXIS_COLOURS = ((255, 0, 0), (0, 255, 0), (40, 110, 255))  # x, y, z as in RViz
_text_size = lru_cache(1024)(cv2.getTextSize)  # measuring takes longer than writing, and captions repeat


def colour(label: str) -> tuple[int, int, int]:
    return _COLOURS.get(label, (255, 255, 255))


def annotate(rgb: np.ndarray, fruits: list[Fruit], camera: Camera, camera_pose: np.ndarray | None = None) -> np.ndarray:
    """A copy with each fruit's box, class, score, range and axes, and what the tracker says.

    Blue points to the stem, and a ring marks one that is known.
    `camera_pose` is the optical frame in the frame of the fruit.
    """
    picture = rgb.copy()
    pose = np.eye(4) if camera_pose is None else camera_pose
    height, width = picture.shape[:2]
    camera = camera.resized(width, height)
    scale = max(height, width, 480) / 640
    line = max(round(scale), 1)
    fruits = [fruit for fruit in reversed(fruits) if not fruit.unseen_for]  # the nearest ends up on top
    points = (_landmarks(fruits) - pose[:3, 3]) @ pose[:3, :3]
    distances, pixels = norms(points[:, 0]), _pixels(camera, points)
    for fruit, distance, (centre, *tips, stem) in zip(fruits, distances, pixels, strict=True):
        x0, y0, x1, y1 = map(round, fruit.box)
        paint = _READY if fruit.ready else colour(fruit.label)
        cv2.rectangle(picture, (x0, y0), (x1, y1), paint, line * (1 + fruit.ready))
        for tip, axis_colour in zip(tips, _AXIS_COLOURS, strict=True):
            if centre and tip:
                cv2.line(picture, centre, tip, axis_colour, 2 * line, cv2.LINE_AA)
        if stem:
            cv2.circle(picture, stem, 4 * line, _STEM, line, cv2.LINE_AA)
        lines = [f"{fruit.label} {fruit.score:.2f} {distance:.2f} m"]
        if fruit.id is not None:
            lines.append(f"#{fruit.id} {readiness(fruit)}")
        _caption(picture, lines, x0, y0, paint, scale)
    return picture


def _landmarks(fruits: list[Fruit]) -> np.ndarray:
    """Points (N, 5, 3): the centre, the tips of the three axes, and the stem or NaN."""
    pairs = zip(fruits, stems_of(fruits), strict=True)
    rows = [(each.position, each.size, (np.nan,) * 3 if stem is None else stem) for each, stem in pairs]
    centres, sizes, stems = np.array(rows).reshape(-1, 3, 1, 3).swapaxes(0, 1)
    arms = matrices(np.reshape([fruit.orientation for fruit in fruits], (-1, 4))) * sizes / 2
    return np.concatenate([centres, centres + arms.swapaxes(1, 2), stems], axis=1)


def _pixels(camera: Camera, points: np.ndarray) -> list[list[list[int]]]:
    """Of points (N, K, 3). That of a point behind the camera is empty."""
    ahead, pixels = points[..., 2] > 0, np.full((*points.shape[:2], 2), np.nan)
    pixels[ahead] = camera.project(points[ahead]).clip(-1e5, 1e5)
    return [[[] if math.isnan(x + y) else [round(x), round(y)] for x, y in each] for each in pixels.tolist()]


def _caption(picture: np.ndarray, lines: list[str], x: int, y: int, paint: tuple[int, int, int], scale: float) -> None:
    font = cv2.FONT_HERSHEY_SIMPLEX, 0.4 * scale
    line = max(round(scale), 1)
    for row, text in enumerate(lines):
        (width, height), below = _text_size(text, *font, line)
        left = max(min(x, picture.shape[1] - width), 0)
        top = max(y - len(lines) * (height + below), 0) + row * (height + below)
        cv2.rectangle(picture, (left, top), (left + width, top + height + below), paint, -1)
        cv2.putText(picture, text, (left, top + height), *font, (0, 0, 0), line, cv2.LINE_AA)
