"""One rendered frame and the truth about its fruit."""

from dataclasses import dataclass

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.scenes.assets import Assets
from transpose_ros.scenes.compose import SMALLEST, random_scene
from transpose_ros.scenes.meshes import RigidObject
from transpose_ros.scenes.rays import Tracer
from transpose_ros.scenes.scene import FruitBody, Surface
from transpose_ros.scenes.sensor import Sensor
from transpose_ros.scenes.shading import Exposure, Stage
from transpose_ros.scenes.still_life import still_life

_SAMPLES_BEYOND_EDGE = 96  # along each side of a fruit's box


@dataclass(frozen=True)
class SeenFruit:
    body: FruitBody
    pose: np.ndarray  # 4x4, the fruit's frame in the optical frame
    mask: np.ndarray  # the silhouette, as if nothing hid it
    visible_mask: np.ndarray
    box: tuple[int, ...]  # x, y, width and height of the silhouette, which may pass the image's edge
    area: int  # pixels of the silhouette, with those beyond the edge

    @property
    def visible_share(self) -> float:
        return int(np.count_nonzero(self.visible_mask)) / self.area


@dataclass(frozen=True)
class Frame:
    rgb: np.ndarray
    depth: np.ndarray  # metres along the optical axis; 0 where unknown
    camera: Camera
    camera_pose: np.ndarray  # 4x4, the optical frame in the world
    fruits: list[SeenFruit]  # those with a visible pixel
    jpeg_quality: int


def random_frame(
    seed: int,
    index: int,
    size: tuple[int, int] = (640, 480),
    assets: Assets | None = None,
    smallest: int = SMALLEST,
    lead: str | None = None,
    thing: RigidObject | None = None,
) -> Frame:
    """Frame `index` of the series `seed`, of fruit or of a `thing`. It does not depend on the frames before it."""
    rng = np.random.default_rng([seed, index])
    assets = assets or Assets()
    scene = still_life(rng, *size, assets, thing) if thing else random_scene(rng, *size, assets, smallest, lead)
    return photograph(Stage(scene), scene.home.camera, scene.home.pose, Sensor.random(rng), rng)


def photograph(stage: Stage, camera: Camera, pose: np.ndarray, sensor: Sensor, rng: np.random.Generator) -> Frame:
    """See a scene through a pinhole camera whose optical frame has this pose in the world."""
    exposure = stage.expose(camera, pose, rng)
    surfaces = stage.scene.surfaces
    pixel_counts = np.bincount(exposure.surface.ravel() + 1, minlength=len(surfaces) + 1)[1:]
    fruits = [
        _measure(surface.fruit, surface, exposure.surface == index, exposure, camera, pose)
        for index, surface in enumerate(surfaces)
        if surface.fruit and pixel_counts[index]
    ]
    rgb = sensor.develop(exposure, stage.scene.home.distance, rng)
    return Frame(rgb, exposure.depth, camera, pose, fruits, sensor.jpeg_quality)


def _measure(
    body: FruitBody, surface: Surface, visible: np.ndarray, exposure: Exposure, camera: Camera, pose: np.ndarray
) -> SeenFruit:
    vertices, eye, size = surface.grid.reshape(-1, 3), pose[:3, 3], np.array([camera.width, camera.height])
    alone = Tracer(vertices, surface.triangles)
    # A fruit that reaches behind the lens has no finite silhouette; what lies ahead of the lens is counted.
    outline = camera.project(np.maximum((vertices - eye) @ pose[:3, :3], (-np.inf, -np.inf, 1e-3)))
    low, high = np.ceil(outline.min(axis=0) - 1e-3).astype(int), np.floor(outline.max(axis=0) + 1e-3).astype(int) + 1
    window = np.s_[max(low[1], 0) : high[1], max(low[0], 0) : high[0]]
    mask = visible.copy()
    in_doubt = ~visible[window]
    mask[window][in_doubt] = alone.blocked(eye, exposure.directions[window][in_doubt])
    area = np.count_nonzero(mask)
    if (low < 0).any() or (high > size).any():
        counts = np.minimum(high - low, _SAMPLES_BEYOND_EDGE)
        cell = (high - low) / counts
        pixels = low - 0.5 + (np.indices(counts).reshape(2, -1).T + 0.5) * cell
        pixels = pixels[((pixels < -0.5) | (pixels > size - 0.5)).any(axis=1)]
        area += round(alone.blocked(eye, camera.rays(pixels) @ pose[:3, :3].T).sum() * cell.prod())
    box = (*low.tolist(), *(high - low).tolist())
    return SeenFruit(body, np.linalg.inv(pose) @ body.pose, mask, visible, box, int(area))
