"""What a scene is made of. Lengths are metres, and the world's z points up."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from transpose_ros.perception.camera import Camera
from transpose_ros.scenes import grids


@dataclass(frozen=True)
class Material:
    texture: np.ndarray  # RGB bytes, of the size `textures.TILE`; its rows and columns follow the grid's
    gloss: float = 0.0  # strength of highlights
    sharpness: float = 30.0  # Blinn-Phong exponent
    bump: float = 0.0  # how far fine grain tilts the normal
    translucency: float = 0.0  # the share of light from behind that comes through


@dataclass(frozen=True)
class FruitBody:
    """The truth about one fruit, or about a rigid object whose label is its id."""

    label: str
    diameter: float
    extents: np.ndarray
    pose: np.ndarray  # 4x4, the fruit's frame in the world


@dataclass(frozen=True)
class Surface:
    grid: np.ndarray
    material: Material
    tint: ArrayLike = 1.0  # multiplies the texture in linear light; broadcasts to the grid's shape
    fruit: FruitBody | None = None
    mesh: tuple[np.ndarray, np.ndarray] | None = None  # triangles and normals, if `grid` is one column of vertices

    @property
    def triangles(self) -> np.ndarray:
        return self.mesh[0] if self.mesh else grids.triangles(self.grid.shape)

    @property
    def normals(self) -> np.ndarray:
        return self.mesh[1] if self.mesh else grids.normals(self.grid)

    def moved(self, rotation: np.ndarray, translation: ArrayLike = 0.0) -> Surface:
        motion = rigid(rotation, translation)
        fruit = self.fruit and replace(self.fruit, pose=motion @ self.fruit.pose)
        mesh = self.mesh and (self.mesh[0], self.mesh[1] @ rotation.T)
        return replace(self, grid=self.grid @ rotation.T + motion[:3, 3], fruit=fruit, mesh=mesh)


@dataclass(frozen=True)
class Light:
    """A sun or lamp that casts shadows, a window that does not, and light from all around. Colours are linear RGB."""

    sun_direction: np.ndarray
    sun: np.ndarray
    softness: float  # the sun's angular radius
    window_direction: np.ndarray
    window: float
    sky: np.ndarray
    ground: np.ndarray


@dataclass(frozen=True)
class View:
    """The camera that a scene is arranged for."""

    camera: Camera
    pose: np.ndarray  # 4x4, the optical frame in the world
    distance: float  # to the subject

    def scatter(self, rng: np.random.Generator, count: int, near: float, far: float, reach: float = 1) -> np.ndarray:
        """World points at `near` to `far` times the distance, over `reach` times the image's width and height."""
        size = np.array([self.camera.width, self.camera.height])
        rays = self.camera.rays(size * (0.5 + reach * rng.uniform(-0.5, 0.5, (count, 2))))
        points = rays / rays[:, 2:] * self.distance * rng.uniform(near, far, (count, 1))
        return points @ self.pose[:3, :3].T + self.pose[:3, 3]

    def depth_of(self, points: np.ndarray) -> np.ndarray:
        return (points - self.pose[:3, 3]) @ self.pose[:3, 2]

    @property
    def span(self) -> float:
        """The width of what is seen at the subject's distance."""
        return self.distance * self.camera.width / self.camera.fx

    def pixels_across(self, length: float) -> float:
        return length * self.camera.fx / self.distance


@dataclass(frozen=True)
class Scene:
    surfaces: list[Surface]
    light: Light
    backdrop: np.ndarray  # RGB bytes; stands at infinity and fills the home view
    home: View


def rigid(rotation: np.ndarray, translation: ArrayLike) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation, translation
    return matrix
