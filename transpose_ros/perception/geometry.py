"""Between a fruit in space and what a camera sees of it. Training targets and inference both go through here."""

import numpy as np

from transpose_ros.perception.camera import Camera


def apparent_sizes(camera: Camera, positions: np.ndarray, diameters: np.ndarray) -> np.ndarray:
    """The diameters in pixels (N,) of spheres at positions (N, 3)."""
    sines = np.minimum(diameters / 2 / np.linalg.norm(positions, axis=1), 0.99)
    return 2 * np.tan(np.arcsin(sines)) * camera.pixels_per_radian(camera.project(positions))


def half_angles(camera: Camera, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Undo `apparent_sizes`: angular radii (..., N) of spheres at pixels (N, 2). Range is radius / sin(this)."""
    return np.arctan(sizes / 2 / camera.pixels_per_radian(centres))


def turns_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The smallest rotations (N, 3, 3) that take unit vectors `start` to `end`, which must not be opposite."""
    start, end = np.broadcast_arrays(start, end)
    skew = end[:, :, None] * start[:, None] - start[:, :, None] * end[:, None]
    return np.eye(3) + skew + skew @ skew / (1 + np.sum(start * end, axis=1))[:, None, None]


def ray_frames(rays: np.ndarray) -> np.ndarray:
    """For unit rays (N, 3), the axes (N, 3, 3) of a camera turned to look along each.

    A fruit looks the same anywhere in the image when its rotation in this frame is the same.
    """
    return turns_between(np.array([0.0, 0.0, 1.0]), rays)


def angles_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """In radians (N,), between vectors (N, 3) of any length."""
    return np.arctan2(np.linalg.norm(np.cross(a, b), axis=1), np.sum(a * b, axis=1))
