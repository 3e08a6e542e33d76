"""Fit any image into the network's fixed input."""

import cv2
import numpy as np

PADDING = 114


def letterbox(rgb: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The image scaled into the top left of a grey canvas, and the (x, y) factors that it was scaled by."""
    rows, columns = rgb.shape[:2]
    scale = min(width / columns, height / rows)
    across, down = max(round(columns * scale), 1), max(round(rows * scale), 1)
    while rgb.shape[1] >= 2 * across and rgb.shape[0] >= 2 * down:
        # Halving averages every pixel, where one long step would skip most and alias.
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2))
    if rgb.shape[:2] != (down, across):
        rgb = cv2.resize(rgb, (across, down))
    if (down, across) != (height, width):
        rgb = cv2.copyMakeBorder(rgb, 0, height - down, 0, width - across, cv2.BORDER_CONSTANT, value=(PADDING,) * 3)
    return np.ascontiguousarray(rgb), np.array([across / columns, down / rows])
