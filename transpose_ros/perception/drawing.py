"""Fruit drawn on the image that they were found in."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.fruit import Fruit

_COLOURS = {
    "apple": (255, 80, 80),
    "avocado": (110, 230, 110),
    "banana": (255, 240, 160),
    "orange": (255, 160, 40),
    "lemon": (240, 240, 40),
}
_AXIS_COLOURS = ((255, 0, 0), (0, 255, 0), (40, 110, 255))  # x, y, z as in RViz


def colour(label: str) -> tuple[int, int, int]:
    return _COLOURS.get(label, (255, 255, 255))


def annotate(rgb: np.ndarray, fruits: list[Fruit], camera: Camera) -> np.ndarray:
    """A copy with each fruit's box, class, score, range and axes. Blue points to the stem."""
    picture = rgb.copy()
    height, width = picture.shape[:2]
    camera = camera.resized(width, height)
    scale = max(height, width, 480) / 640
    line, font = max(round(scale), 1), cv2.FONT_HERSHEY_SIMPLEX
    for fruit in reversed(fruits):  # the nearest ends up on top
        x0, y0, x1, y1 = map(round, fruit.box)
        cv2.rectangle(picture, (x0, y0), (x1, y1), colour(fruit.label), line)
        tips = fruit.position + Rotation.from_quat(fruit.orientation).as_matrix().T * fruit.size[:, None] / 2
        centre, *ends = camera.project(np.vstack([fruit.position, tips])).clip(-1e5, 1e5).round().astype(int).tolist()
        for tip, end, axis_colour in zip(tips, ends, _AXIS_COLOURS, strict=True):
            if tip[2] > 0:
                cv2.line(picture, centre, end, axis_colour, 2 * line, cv2.LINE_AA)
        text = f"{fruit.label} {fruit.score:.2f} {np.linalg.norm(fruit.position):.2f} m"
        (text_width, text_height), below = cv2.getTextSize(text, font, 0.4 * scale, line)
        left, top = max(min(x0, width - text_width), 0), max(y0 - text_height - below, 0)
        cv2.rectangle(picture, (left, top), (left + text_width, top + text_height + below), colour(fruit.label), -1)
        cv2.putText(picture, text, (left, top + text_height), font, 0.4 * scale, (0, 0, 0), line, cv2.LINE_AA)
    return picture
