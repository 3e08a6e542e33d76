"""Surfaces as grids of points, shaped (..., rows, columns, 3). Leading axes hold many surfaces at once."""

import numpy as np
from numpy.typing import ArrayLike

from transpose_ros.perception.geometry import frame_along, unit

UP = np.array([0.0, 0.0, 1.0])


def revolve(radii: ArrayLike, heights: ArrayLike, segments: int = 20) -> np.ndarray:
    """A profile turned about z. The last column repeats the first, so that a texture can wrap."""
    angle = np.linspace(0, 2 * np.pi, segments + 1)
    radius, height = np.asarray(radii, float)[:, None], np.asarray(heights, float)[:, None]
    return np.stack(np.broadcast_arrays(radius * np.cos(angle), radius * np.sin(angle), height), axis=-1)


def tube(path: np.ndarray, radii: ArrayLike, segments: int = 6) -> np.ndarray:
    """Tubes around paths (..., rows, 3), with radii that broadcast to (..., rows)."""
    frames = frame_along(np.gradient(path, axis=-2), (0.31, 0.93, 0.17))
    rings = revolve([1], [0], segments)[0] @ np.swapaxes(frames, -1, -2)
    return path[..., None, :] + rings * np.asarray(radii)[..., None, None]


def arc(start: np.ndarray, end: np.ndarray, bow: ArrayLike, rows: int = 5) -> np.ndarray:
    """Paths (..., rows, 3) from start to end, whose middles stand off the straight line by `bow`."""
    t = np.linspace(0, 1, rows)[:, None]
    return start[..., None, :] * (1 - t) + end[..., None, :] * t + np.asarray(bow)[..., None, :] * 4 * t * (1 - t)


def triangles(shape: tuple[int, ...]) -> np.ndarray:
    """Indices (N, 3) into the flattened points of a grid of this shape. Revolved bottom to top, they face outwards."""
    index = np.arange(np.prod(shape[:-1]), dtype=np.int32).reshape(shape[:-1])
    a, b, c, d = index[..., :-1, :-1], index[..., :-1, 1:], index[..., 1:, 1:], index[..., 1:, :-1]
    return np.stack([a, b, c, a, c, d], axis=-1).reshape(-1, 3)


def normals(grid: np.ndarray) -> np.ndarray:
    """Smooth unit normals. A repeated row or column makes a sharp edge."""
    across = np.gradient(grid, axis=-2)
    if np.abs(grid[..., 0, :] - grid[..., -1, :]).max() < 1e-7:
        across[..., 0, :] = across[..., -1, :] = across[..., 0, :] + across[..., -1, :]
    return unit(np.cross(across, np.gradient(grid, axis=-3)))


def volume_and_centroid(grid: np.ndarray) -> tuple[float, np.ndarray]:
    """Of the solid inside one closed grid."""
    corners = grid.reshape(-1, 3)[triangles(grid.shape)]
    volumes = np.einsum("ij,ij->i", corners[:, 0], np.cross(corners[:, 1], corners[:, 2])) / 6
    return float(abs(volumes.sum())), volumes @ corners.sum(axis=1) / 4 / volumes.sum()
