"""Between a fruit in space and what a camera sees of it. Training targets and inference both go through here."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from transpose_ros.perception.camera import Camera

EYE = np.eye(3)
_CROSS = np.cross(EYE[:, None], EYE)  # of each pair of axes
_SKEWS, _EYE_4 = -_CROSS.reshape(3, 9), np.eye(4)
_AHEAD, _MIRROR = EYE[2], np.array([1.0, 1.0, -1.0])
_ANY_WAY = np.array([0.48, 0.6, 0.64])


def _quaternion_products() -> np.ndarray:
    """A rotation's entries (9) are sums of the products (16) of its quaternion's. These are the factors."""
    factors = np.zeros((4, 4, 3, 3))
    factors[:3, :3] = np.einsum("ai,bj->abij", EYE, 2 * EYE) - np.einsum("ab,ij->abij", EYE, EYE)
    factors[:3, 3], factors[3, 3] = -2 * _CROSS, EYE
    return ((factors + factors.swapaxes(0, 1)) / 2).reshape(16, 9)


_PRODUCTS = _quaternion_products()


def _summed_products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.add.reduce(a * b, axis=-1)


# For the few fruit of one image, numpy's `norm` and `cross` and SciPy's `Rotation` spend most of their time on checks.
dots: Callable[[np.ndarray, np.ndarray], np.ndarray] = getattr(np, "vecdot", _summed_products)  # from numpy 2


def norms(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dots(vectors, vectors))


def unit(vectors: ArrayLike) -> np.ndarray:
    vectors = np.asarray(vectors, float)
    return vectors / (norms(vectors)[..., None] + 1e-20)


def outers(vectors: np.ndarray) -> np.ndarray:
    return vectors[..., None] * vectors[..., None, :]


def cross_matrices(vectors: np.ndarray) -> np.ndarray:
    """The matrices (..., 3, 3) that take any w to v x w, for vectors v (..., 3)."""
    return (vectors @ _SKEWS).reshape(*vectors.shape, 3)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (cross_matrices(a) @ b[..., None])[..., 0]


def frame_along(z: ArrayLike, x_hint: ArrayLike) -> np.ndarray:
    """Rotations (..., 3, 3) with the given z axis, and x as near to the hint as it can be."""
    z = unit(z)
    y = cross(z, unit(x_hint))
    if (parallel := norms(y) < 1e-6).any():
        y = np.where(parallel[..., None], cross(z, cross(z, _ANY_WAY)), y)
    y = unit(y)
    return np.stack([cross(y, z), y, z], axis=-1)


def apparent_sizes(camera: Camera, positions: np.ndarray, diameters: np.ndarray) -> np.ndarray:
    """The diameters in pixels (N,) of spheres at positions (N, 3)."""
    sines = np.minimum(diameters / 2 / np.linalg.norm(positions, axis=1), 0.99)
    return 2 * np.tan(np.arcsin(sines)) * camera.pixels_per_radian(camera.project(positions))


def half_angles(camera: Camera, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Undo `apparent_sizes`: angular radii (..., N) of spheres at pixels (N, 2). Range is radius / sin(this)."""
    return np.arctan(sizes / 2 / camera.pixels_per_radian(centres))


def focal_slopes(points: np.ndarray, by_depth: np.ndarray | bool = False) -> np.ndarray:
    """How points (N, 3) seem to move with the log of the focal length that is assumed.

    Placed by its apparent size, a fruit moves along the optical axis, not along its ray, and a little inward, since a
    pinhole magnifies what is off its axis. Placed `by_depth`, it keeps its z and moves towards the axis.
    """
    inward = np.where(by_depth, 1, (1 - points[:, 2] ** 2 / dots(points, points)) / 2)
    return points * (_AHEAD - inward[:, None])


def turns_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """The smallest rotations (N, 3, 3) that take unit vectors `start` to `end`, which must not be opposite."""
    outer = end[..., None] * start[..., None, :]
    skew = outer - outer.swapaxes(1, 2)
    return EYE + skew + skew @ skew / (1 + dots(start, end))[:, None, None]


def ray_frames(rays: np.ndarray) -> np.ndarray:
    """For unit rays (N, 3), the axes (N, 3, 3) of a camera turned to look along each.

    A fruit looks the same anywhere in the image when its rotation in this frame is the same.
    """
    return (EYE - outers(rays + _AHEAD) / (1 + rays[:, 2, None, None])) * _MIRROR  # two reflections make the turn


def quaternions(rotations: np.ndarray) -> np.ndarray:
    """x, y, z, w (N, 4) of rotations (N, 3, 3), with no negative w."""
    # Each row is the quaternion times one of its own parts, so the row of the largest part is the most exact.
    products = (rotations.reshape(-1, 9) @ _PRODUCTS.T).reshape(-1, 4, 4) + _EYE_4
    rows = products[np.arange(len(products)), products.diagonal(0, 1, 2).argmax(axis=1)]
    return rows / np.copysign(norms(rows), rows[:, 3])[:, None]


def matrices(turns: np.ndarray) -> np.ndarray:
    """Rotations (..., 3, 3) of quaternions (..., 4) of any length."""
    leading = turns.shape[:-1]
    return (outers(unit(turns)).reshape(*leading, 16) @ _PRODUCTS).reshape(*leading, 3, 3)


def angles_between(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """In radians (N,), between vectors (N, 3) of any length."""
    return np.arctan2(norms(cross(a, b)), dots(a, b))
