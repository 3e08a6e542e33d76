"""Fit any image into the network's fixed input."""

import cv2
import numpy as np

PADDING = 114


def letterbox(rgb: np.ndarray, width: int, height: int) -> tuple[np.ndarray, np.ndarray]:
    """The image scaled into the top left of a grey canvas, and the (x, y) factors that it was scaled by."""
    size = np.array(rgb.shape[1::-1])
    fitted = np.maximum(np.round(size * min(width / size[0], height / size[1])), 1).astype(int)
    while rgb.shape[1] >= 2 * fitted[0] and rgb.shape[0] >= 2 * fitted[1]:
        # Halving averages every pixel, where one long step would skip most and alias.
        rgb = cv2.resize(rgb, (rgb.shape[1] // 2, rgb.shape[0] // 2))
    if rgb.shape[1::-1] != tuple(fitted):
        rgb = cv2.resize(rgb, tuple(fitted))
    if rgb.shape[:2] != (height, width):
        right, below = width - fitted[0], height - fitted[1]
        rgb = cv2.copyMakeBorder(rgb, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(PADDING,) * 3)
    return np.ascontiguousarray(rgb), fitted / size
