"""Turns a scene and a camera pose into linear light, depth and the surface seen at each pixel.

Per-pixel vectors are stored as planes, (3, ...), on which numpy is several times faster.
"""

from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.geometry import unit
from transpose_ros.scenes.rays import Hits, Tracer
from transpose_ros.scenes.scene import Scene
from transpose_ros.scenes.textures import TILE, noise_field

_AT_ONCE = 16384  # pixels are shaded in runs that stay in the processor's cache


class Exposure(NamedTuple):
    radiance: np.ndarray  # (height, width, 3), linear RGB
    depth: np.ndarray  # metres along the optical axis; 0 on the backdrop
    surface: np.ndarray  # an index into the scene's surfaces; -1 on the backdrop
    directions: np.ndarray  # (height, width, 3): each pixel's ray in the world, one metre deep


class _Pixels(NamedTuple):
    hits: Hits
    rays: np.ndarray
    eye: np.ndarray

    def take(self, flat: np.ndarray) -> "_Pixels":
        hits = Hits(*(each.take(flat) for each in self.hits))
        return _Pixels(hits, self.rays.reshape(3, -1).take(flat, axis=1), self.eye)


class Stage:
    """A scene made ready to be seen from any number of poses."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        surfaces = scene.surfaces
        starts = np.cumsum([0] + [s.grid.size // 3 for s in surfaces])
        faces = [s.triangles + start for s, start in zip(surfaces, starts[:-1], strict=True)]
        self._faces = np.vstack(faces).T.astype(np.intp, order="C")
        self._surface_of_face = np.repeat(np.arange(len(surfaces)), [len(f) for f in faces])
        self._tracer = Tracer(np.vstack([s.grid.reshape(-1, 3) for s in surfaces]), self._faces.T)
        textures = {id(s.material.texture): s.material.texture for s in surfaces}
        self._atlas = np.vstack(list(textures.values()))
        vertices = []
        for surface in surfaces:
            rows, columns = surface.grid.shape[-3:-1]
            values = np.empty((*surface.grid.shape[:-1], 8), np.float32)
            values[..., :3], values[..., 3:6] = surface.normals, surface.tint
            values[..., 6] = np.linspace(0, TILE[1] - 1, columns)
            top = list(textures).index(id(surface.material.texture)) * TILE[0]
            values[..., 7] = top + np.linspace(0, TILE[0] - 1, rows)[:, None]
            vertices.append(values.reshape(-1, 8))
        self._vertices = np.vstack(vertices).T.copy()  # normal, tint and place in the atlas
        finishes = [(m.gloss, m.sharpness, m.bump, m.translucency) for m in (s.material for s in surfaces)]
        self._finishes = np.array(finishes, np.float32).T.copy()

    def expose(self, camera: Camera, pose: np.ndarray, rng: np.random.Generator) -> Exposure:
        """`pose` is the optical frame in the world. The camera is taken as a pinhole."""
        to_world = (pose[:3, :3] @ np.linalg.inv(camera.matrix)).astype(np.float32)[..., None, None]
        columns, rows = np.arange(camera.width, dtype=np.float32), np.arange(camera.height, dtype=np.float32)[:, None]
        rays = to_world[:, 0] * columns + (to_world[:, 1] * rows + to_world[:, 2])
        directions = cv2.merge(list(rays))
        hits = self._tracer.first_hits(pose[:3, 3], directions)
        surface = np.where(hits.face >= 0, self._surface_of_face.take(hits.face), -1)
        pixels = _Pixels(hits, rays, pose[:3, 3])
        shares = self._visibility(pixels, rng)
        radiance, solid = self._backdrop(camera, pose), np.flatnonzero(surface >= 0)
        for start in range(0, len(solid), _AT_ONCE):
            some = solid[start : start + _AT_ONCE]
            light = self._shade(pixels.take(some), camera.fx, *(share.take(some) for share in shares))
            radiance.reshape(-1, 3)[some] = light.T
        return Exposure(radiance, hits.distance, surface, directions)

    def _shade(self, pixels: _Pixels, focal: float, sunlit: np.ndarray, open_sky: np.ndarray) -> np.ndarray:
        light, hits = self.scene.light, pixels.hits
        gloss, sharpness, bump, translucency = self._finishes.take(self._surface_of_face.take(hits.face), axis=1)
        values, to_eye = self._interpolate(hits, self._vertices), -_normalised(pixels.rays)
        texels = _sampled(self._atlas, values[6:], cv2.BORDER_CONSTANT)
        albedo = texels * texels * values[3:6] * (1 / 255**2)
        normal = _facing(values[:3], to_eye)
        # Grain finer than a pixel would only alias, so it fades with distance.
        bump *= np.minimum(0.0007 * focal / (hits.distance + 1e-6), 1)
        normal = _normalised(normal + bump * _sampled(_grain(), values[6:], cv2.BORDER_WRAP))

        facing_sun = _dot(normal, _planes(light.sun_direction))
        direct = np.maximum(facing_sun, -translucency * facing_sun) * sunlit
        upness = 0.5 + 0.5 * normal[2]
        ambient = (_planes(light.ground) + _planes(light.sky - light.ground) * upness) * open_sky
        ambient += light.window * np.maximum(_dot(normal, _planes(light.window_direction)), 0) * open_sky
        facing_eye = _dot(normal, to_eye)
        highlight = float(light.sun[1]) * sunlit * _lobe(normal, to_eye, facing_eye, light.sun_direction, sharpness)
        highlight += 1.5 * light.window * _lobe(normal, to_eye, facing_eye, light.window_direction, sharpness)
        rim = np.square(np.square(1 - np.abs(facing_eye)))
        sheen = gloss * (1.4 * highlight + (0.025 + 0.5 * rim) * upness * open_sky)
        return albedo * (ambient + _planes(light.sun) * direct) + sheen

    def _interpolate(self, hits: Hits, rows: np.ndarray) -> np.ndarray:
        first, second, third = self._faces.take(hits.face, axis=1)
        rest = 1 - hits.u - hits.v
        return np.array([row.take(first) * rest + row.take(second) * hits.u + row.take(third) * hits.v for row in rows])

    def _visibility(self, pixels: _Pixels, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """How much of the sun and of the sky each pixel sees: one ray to a few pixels, then a blur."""
        light, solid = self.scene.light, pixels.hits.face >= 0
        numbers, shares = np.arange(solid.size).reshape(solid.shape), []
        for step, blur, towards_sun in ((3, 0.6 + 5 * light.softness, True), (4, 2.2, False)):
            sample = np.s_[step // 2 :: step, step // 2 :: step]
            chosen = solid[sample]
            hits, rays, eye = pixels.take(numbers[sample][chosen])
            normal = _facing(self._interpolate(hits, self._vertices[:3]), -_normalised(rays))
            points = _planes(eye) + rays * hits.distance + 0.0012 * normal
            jitter = rng.standard_normal((int(chosen.sum()), 3), np.float32)
            if towards_sun:
                directions = light.sun_direction + 0.6 * light.softness * jitter
            else:
                directions = normal.T + 0.9 * unit(jitter)
            seen = np.ones(chosen.shape, np.float32)
            seen[chosen] = ~self._tracer.blocked(points.T, directions)
            shares.append(cv2.resize(cv2.GaussianBlur(seen, (0, 0), blur), solid.shape[::-1]))
        # What blocks the sky also throws some light back.
        return shares[0], 0.38 + 0.62 * shares[1]

    def _backdrop(self, camera: Camera, pose: np.ndarray) -> np.ndarray:
        home = self.scene.home
        warp = camera.matrix @ pose[:3, :3].T @ home.pose[:3, :3] @ np.linalg.inv(home.camera.matrix)
        picture = self.scene.backdrop
        if picture.shape[:2] != (camera.height, camera.width) or not np.allclose(warp, np.eye(3)):
            picture = cv2.warpPerspective(picture, warp, (camera.width, camera.height), borderMode=cv2.BORDER_REFLECT)
        return cv2.LUT(picture, np.linspace(0, 1, 256, dtype=np.float32) ** 2)


@cache
def _grain() -> np.ndarray:
    return cv2.merge([noise_field(3, 3, seed) for seed in range(3)])


def _sampled(picture: np.ndarray, places: np.ndarray, border: int) -> np.ndarray:
    colours = cv2.remap(picture, places[:1], places[1:], cv2.INTER_LINEAR, borderMode=border)
    return colours[0].T.astype(np.float32, order="C")


def _facing(normals: np.ndarray, to_eye: np.ndarray) -> np.ndarray:
    """Leaves have two sides. The margin spares the rims of solids, where smooth normals point slightly away."""
    normals = _normalised(normals)
    return normals * (1 - 2 * (_dot(normals, to_eye) < -0.2).astype(np.float32))


def _planes(vector: np.ndarray) -> np.ndarray:
    return vector.astype(np.float32)[:, None]


def _dot(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _normalised(vectors: np.ndarray) -> np.ndarray:
    return vectors * (1 / np.sqrt(_dot(vectors, vectors) + 1e-12))


def _lobe(
    normal: np.ndarray, to_eye: np.ndarray, facing_eye: np.ndarray, to_light: np.ndarray, sharpness: np.ndarray
) -> np.ndarray:
    """Blinn-Phong's highlight, as a Gaussian. The floor keeps the exponential out of slow denormal numbers."""
    light = _planes(to_light)
    cosine = (facing_eye + _dot(normal, light)) / np.sqrt(2.0001 + 2 * _dot(to_eye, light))
    return np.exp(np.clip(sharpness * (cosine - 1), -20, 0))
