"""Between a fruit in space and what a camera sees of it. Training targets and inference both go through here."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from transpose_ros.perception.camera import Camera


def unit(vectors: ArrayLike) -> np.ndarray:
    vectors = np.asarray(vectors, float)
    return vectors / (np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None] + 1e-20)


def apparent_sizes(camera: Camera, positions: np.ndarray, diameters: np.ndarray) -> np.ndarray:
    """The diameters in pixels (N,) of spheres at positions (N, 3)."""
    sines = np.minimum(diameters / 2 / np.linalg.norm(positions, axis=1), 0.99)
    return 2 * np.tan(np.arcsin(sines)) * camera.pixels_per_radian(camera.project(positions))


def half_angles(camera: Camera, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Undo `apparent_sizes`: angular radii (..., N) of spheres at pixels (N, 2). Range is radius / sin(this)."""
    return np.arctan(sizes / 2 / camera.pixels_per_radian(centres))


def turns_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The smallest rotations (N, 3, 3) that take unit vectors `start` to `end`, which must not be opposite."""
    outer = end[..., None] * start[..., None, :]
    skew = outer - outer.swapaxes(1, 2)
    return np.eye(3) + skew + skew @ skew / (1 + np.einsum("nii->n", outer))[:, None, None]


def ray_frames(rays: np.ndarray) -> np.ndarray:
    """For unit rays (N, 3), the axes (N, 3, 3) of a camera turned to look along each.

    A fruit looks the same anywhere in the image when its rotation in this frame is the same.
    """
    return turns_between(np.array([0.0, 0.0, 1.0]), rays)


def quaternions(rotations: np.ndarray) -> np.ndarray:
    """x, y, z, w (N, 4) of rotations (N, 3, 3). SciPy's checks take several times as long as the work."""
    turns = np.array([cv2.Rodrigues(each)[0] for each in rotations]).reshape(-1, 3)
    halves = np.linalg.norm(turns, axis=1, keepdims=True) / 2
    return np.hstack([unit(turns) * np.sin(halves), np.cos(halves)])


def angles_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """In radians (N,), between vectors (N, 3) of any length."""
    return np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), np.sum(a * b, axis=1))
