"""One tree in daylight, for a camera that moves."""

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.geometry import unit
from transpose_ros.scenes import textures
from transpose_ros.scenes.assets import Assets
from transpose_ros.scenes.compose import aim
from transpose_ros.scenes.fruit import Variety
from transpose_ros.scenes.orchard import orchard
from transpose_ros.scenes.peel import peel
from transpose_ros.scenes.scene import Light, Scene
from transpose_ros.scenes.shading import Stage
from transpose_ros.scenes.shapes import species_named

_DAYLIGHT = Light(
    sun_direction=unit((-0.6, 0.5, 0.7)),
    sun=np.array([0.8, 0.76, 0.68]),
    softness=0.06,
    window_direction=unit((-1, -0.3, 0.4)),
    window=0.25,
    sky=np.array([0.6, 0.63, 0.68]),
    ground=np.array([0.27, 0.29, 0.2]),
)


def random_tree(
    rng: np.random.Generator,
    assets: Assets,
    species: str = "apple",
    distance: float = 0.6,
    count: int = 5,
    in_the_open: bool = False,
    size: tuple[int, int] = (640, 480),
) -> Stage:
    """Up to `count` fruit about `distance` ahead of a level camera that looks along the world's +x."""
    width, height = size
    focal = 615 * width / 640
    view = aim(Camera(focal, focal, width / 2, height / 2, width, height), distance, pitch=0, roll=0)
    kind = species_named(species)
    skin = peel(rng, species, True, assets.peel.get(species, []))
    variety = Variety(kind, [skin], True, 2 * view.pixels_across(kind.diameter))
    surfaces = orchard(rng, view, variety, count, assets, in_the_open)
    return Stage(Scene(surfaces, _DAYLIGHT, textures.far_foliage(rng, (height, width), assets.twigs), view))
