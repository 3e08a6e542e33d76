"""Boxes (N, 4) as x0, y0, x1, y1."""

import numpy as np


def shared_areas(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area (N, M) that each box of (N, 4) shares with each of (M, 4)."""
    return np.prod((np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0), axis=2)


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:] - boxes[:, :2]


def areas(boxes: np.ndarray) -> np.ndarray:
    return sides(boxes).prod(axis=1)


def middles(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2
