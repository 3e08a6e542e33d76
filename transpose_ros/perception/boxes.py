"""Boxes (N, 4) as x0, y0, x1, y1."""

import numpy as np


def shared_areas(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The area (N, M) that each box of (N, 4) shares with each of (M, 4)."""
    return np.prod((np.minimum(a[:, None, 2:], b[:, 2:]) - np.maximum(a[:, None, :2], b[:, :2])).clip(0), axis=2)


def overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """The same as a share of their union."""
    both = shared_areas(a, b)
    return both / (areas(a)[:, None] + areas(b) - both)


def sides(boxes: np.ndarray) -> np.ndarray:
    return boxes[:, 2:] - boxes[:, :2]


def areas(boxes: np.ndarray) -> np.ndarray:
    return sides(boxes).prod(axis=1)


def middles(boxes: np.ndarray) -> np.ndarray:
    return (boxes[:, :2] + boxes[:, 2:]) / 2
