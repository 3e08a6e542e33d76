"""Keeps objects out of each other and out of the lens. Each object counts as a few spheres."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist

from transpose_ros.perception.geometry import frame_along
from transpose_ros.scenes import props
from transpose_ros.scenes.grids import UP
from transpose_ros.scenes.scene import Surface, View

_NEAREST = 0.03  # metres in front of the lens


def move(surfaces: list[Surface], rotation: np.ndarray, translation: ArrayLike = 0.0) -> list[Surface]:
    return [surface.moved(rotation, translation) for surface in surfaces]


class Room:
    """The space that objects have taken so far."""

    def __init__(self, view: View) -> None:
        self.view = view
        self._taken = np.empty((0, 4))

    def admit(self, surfaces: list[Surface]) -> list[Surface]:
        """Take the space for an object and return it, or return nothing if the space is not free."""
        spheres = _spheres(surfaces)
        gaps = cdist(spheres[:, :3], self._taken[:, :3]) - 0.95 * (spheres[:, 3:] + self._taken[:, 3])
        if (gaps < 0).any() or min(self.view.depth_of(s.grid).min() for s in _bodies(surfaces)) < _NEAREST:
            return []
        self._taken = np.vstack([self._taken, spheres])
        return surfaces

    def drop(self, surfaces: list[Surface], place: np.ndarray, highest: float) -> list[Surface]:
        """Lower an object over `place` onto the plane z = 0, or onto others if it then lies under `highest`."""
        start = place * (1, 1, 0) - (0, 0, min(s.grid[..., 2].min() for s in _bodies(surfaces)) - 0.001)
        spheres = _spheres(surfaces) + np.append(start, 0)
        overlap = (spheres[:, 3:] + self._taken[:, 3]) ** 2 - cdist(spheres[:, :2], self._taken[:, :2]) ** 2
        lifts = (self._taken[:, 2] - spheres[:, 2:3] + np.sqrt(overlap.clip(0)))[overlap > 0]
        lift = lifts.max(initial=0)
        return self.admit(move(surfaces, np.eye(3), start + lift * UP)) if lift <= highest else []

    def clear_of(self, points: np.ndarray) -> np.ndarray:
        """Which groups of points (N, M, 3) touch nothing, and keep well away from the lens."""
        clear = self.view.depth_of(points).min(axis=1) > 0.45 * self.view.distance
        inside = cdist(points.reshape(-1, 3), self._taken[:, :3]) < self._taken[:, 3]
        return clear & ~inside.any(axis=1).reshape(points.shape[:2]).any(axis=1)

    def grasp(self, rng: np.random.Generator, held: Surface) -> list[Surface]:
        """Fingers around a body, on an arm that comes from the side or from behind."""
        spheres = _spheres([held])
        *centre, radius = spheres[len(spheres) // 2]
        reach = self.view.pose[:3, :3] @ (*rng.normal(size=2), rng.uniform(-0.5, 0.1))
        return move(props.fingers(rng, radius), frame_along(reach, rng.normal(size=3))[:, [1, 2, 0]], centre)


def _bodies(surfaces: list[Surface]) -> list[Surface]:
    """An object's solid parts, without stalks and handles."""
    return [surface for surface in surfaces if surface.fruit] or surfaces[:1]


def _spheres(surfaces: list[Surface]) -> np.ndarray:
    """Rows of x, y, z and radius. A fruit gets spheres along its axis, and anything else a single one."""
    spheres = []
    for body in _bodies(surfaces):
        if body.fruit:
            shares = [0.5] if body.fruit.label in ("apple", "orange") else np.linspace(0.2, 0.8, 5)
            groups = [body.grid[int(share * len(body.grid)), :-1] for share in shares]
        else:
            groups = [body.grid.reshape(-1, 3)]
        for points in groups:
            centre = points.mean(axis=0)
            spheres.append((*centre, np.linalg.norm(points - centre, axis=1).max()))
    return np.array(spheres)
