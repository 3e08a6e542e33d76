"""Draws a whole scene: the camera, the fruit, the setting and the light."""

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.geometry import frame_along, unit
from transpose_ros.perception.species import SPECIES, Species
from transpose_ros.scenes import textures
from transpose_ros.scenes.assets import Assets, read_photo
from transpose_ros.scenes.chance import log_uniform, pick
from transpose_ros.scenes.fruit import Variety
from transpose_ros.scenes.orchard import orchard
from transpose_ros.scenes.peel import peel
from transpose_ros.scenes.scene import Light, Scene, View, rigid
from transpose_ros.scenes.shapes import species_named
from transpose_ros.scenes.table import table

_SHARES = {  # the share of frames that each class leads, and the share of those that are on a tree
    "apple": (0.2, 0.6),
    "avocado": (0.25, 0.68),
    "banana": (0.19, 0.2),
    "orange": (0.18, 0.52),
    "lemon": (0.18, 0.52),
}
_EMPTY_SHARE = 0.08
SMALLEST = 19  # pixels, at the subject's distance; those behind it come to about 16 or less
_MOST_FRUIT = 25


def random_scene(
    rng: np.random.Generator, width: int, height: int, assets: Assets, smallest: int = SMALLEST, lead: str | None = None
) -> Scene:
    species = SPECIES[rng.choice(len(SPECIES), p=[_SHARES[s.name][0] for s in SPECIES])]
    species = species_named(lead) if lead else species
    on_tree = rng.random() < _SHARES[species.name][1]
    largest = height * (0.5 if species.name == "banana" else 0.85)
    pixels = log_uniform(rng, min(smallest, largest), largest)
    camera = _random_camera(rng, width, height)
    distance = max(camera.fx * species.diameter / pixels, 0.6 * species.diameter * max(species.extents) + 0.045)
    view = aim(camera, distance, _pitch(rng, on_tree), rng.normal(0, pick(rng, [0.04, 0.1, 0.35])))
    fit = np.clip(0.3 * width * height / pixels**2, 1.5, _MOST_FRUIT)
    count = 0 if rng.random() < _EMPTY_SHARE else round(1 + (fit - 1) * rng.random() ** (1 if on_tree else 1.6))
    varieties = [_variety(rng, species, on_tree, view, assets)]
    if on_tree:
        surfaces = orchard(rng, view, varieties[0], count, assets)
    else:
        others = rng.integers(1, 4) if count > 1 and rng.random() < 0.5 else 0
        varieties += [_variety(rng, pick(rng, SPECIES), False, view, assets) for _ in range(others)]
        surfaces = table(rng, view, varieties, count, assets)
    return Scene(surfaces, random_light(rng, view, on_tree), backdrop(rng, camera, on_tree, assets), view)


def aim(camera: Camera, distance: float, pitch: float, roll: float) -> View:
    """Look along the world's +x, tilted up by `pitch`, at a point that is a fruit's radius above the origin."""
    forward = np.array([np.cos(pitch), 0, np.sin(pitch)])
    right = np.array([0, -1, 0])
    rotation = frame_along(forward, np.cos(roll) * right + np.sin(roll) * np.cross(forward, right))
    return View(camera, rigid(rotation, (0, 0, 0.035) - distance * forward), distance)


def _random_camera(rng: np.random.Generator, width: int, height: int) -> Camera:
    focal = float(max(width, height) / 2 / np.tan(np.radians(rng.triangular(40, 58, 95)) / 2))
    cx, cy = ((np.array([width, height]) * (1 + rng.normal(0, 0.03, 2)) - 1) / 2).tolist()
    return Camera(focal, focal, cx, cy, width, height)


def _pitch(rng: np.random.Generator, on_tree: bool) -> float:
    ranges = [(-15, 15), (-15, 15), (-25, 25), (15, 75), (-65, -15)] if on_tree else [(-25, -5), (-60, -25), (-90, -55)]
    return float(np.radians(rng.uniform(*pick(rng, ranges))))


def _variety(rng: np.random.Generator, species: Species, on_tree: bool, view: View, assets: Assets) -> Variety:
    kinds = 1 if on_tree else rng.integers(1, 3)
    peels = [peel(rng, species.name, on_tree, assets.peel.get(species.name, [])) for _ in range(kinds)]
    return Variety(species, peels, on_tree, view.pixels_across(species.diameter))


def random_light(rng: np.random.Generator, view: View, outdoors: bool) -> Light:
    behind_camera = -view.pose[:3, 2]
    direction = unit(rng.normal(size=3) + 0.7 * behind_camera)
    direction[2] = abs(direction[2]) + 0.25
    warmth = np.array([1, 0, -1.3]) * rng.uniform(-0.03, 0.14)
    sun = pick(rng, [0.15, 0.5, 0.9, 1.4] if outdoors else [0.15, 0.4, 0.6, 0.9]) * np.exp(warmth)
    sky = rng.uniform(0.45, 0.9) * np.exp(-warmth / 2)
    ground = sky * rng.uniform(0.15, 0.65) * ((0.95, 1, 0.7) if outdoors else (1, 0.93, 0.85))
    softness = rng.uniform(0.01, 0.05) if outdoors and sun[1] > 0.6 else rng.uniform(0.04, 0.25)
    window = unit(behind_camera + rng.normal(0, 0.5, 3) + (0, 0, 0.3))
    return Light(unit(direction), sun, softness, window, rng.uniform(0.05, 0.5), sky, ground)


def backdrop(rng: np.random.Generator, camera: Camera, outdoors: bool, assets: Assets) -> np.ndarray:
    size = camera.height, camera.width
    if assets.photos and rng.random() < (0.4 if outdoors else 0.85):
        return textures.crop(rng, read_photo(pick(rng, assets.photos)), size)
    return textures.far_foliage(rng, size, assets.twigs) if outdoors else textures.far_room(rng, size)
