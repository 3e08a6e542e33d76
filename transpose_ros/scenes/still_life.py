"""One rigid object standing on a cluttered table, seen from above or the side, as in LINEMOD."""

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.scenes.assets import Assets
from transpose_ros.scenes.chance import log_uniform
from transpose_ros.scenes.compose import aim, backdrop, random_light
from transpose_ros.scenes.meshes import RigidObject
from transpose_ros.scenes.placing import Room
from transpose_ros.scenes.scene import FruitBody, Material, Scene, Surface, View, rigid
from transpose_ros.scenes.table import clutter, spin, table_top
from transpose_ros.scenes.textures import WHITE

_FOCAL = 575.0  # pixels, at any size of frame
_FILLS = (0.45, 0.8)  # the object's diameter, as a share of the frame's shorter side


def still_life(rng: np.random.Generator, width: int, height: int, assets: Assets, thing: RigidObject) -> Scene:
    camera = Camera(_FOCAL, _FOCAL, (width - 1) / 2, (height - 1) / 2, width, height)
    distance = _FOCAL * thing.diameter / (rng.uniform(*_FILLS) * min(width, height))
    view = aim(camera, distance, -np.arcsin(rng.uniform(0.1, 0.99)), rng.normal(0, 0.25))
    lift = -thing.vertices[:, 2].min()
    view = View(
        camera, rigid(np.eye(3), (0, 0, lift - 0.035) + rng.normal(0, 0.05, 3) * thing.diameter) @ view.pose, distance
    )
    body = Surface(
        grid=thing.vertices[:, None],
        material=Material(WHITE, log_uniform(rng, 0.02, 0.4), log_uniform(rng, 10, 100), 0.02),
        tint=thing.colours[:, None] * np.exp(rng.normal(0.3, 0.25) + rng.normal(0, 0.1, 3)),
        fruit=FruitBody(str(thing.id), thing.diameter, np.ptp(thing.vertices, axis=0), np.eye(4)),
        mesh=(thing.faces, thing.normals[:, None]),
    ).moved(spin(rng), (0, 0, lift))
    room = Room(view)
    room.admit([Surface(body.grid[::20], body.material)])
    surfaces = [body, *clutter(rng, room, int(rng.integers(2, 9))), table_top(rng, view, assets)]
    return Scene(surfaces, random_light(rng, view, False), backdrop(rng, camera, False, assets), view)
