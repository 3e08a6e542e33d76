"""Fruit on a table, whose top is the plane z = 0: scattered, on a dish, piled up or held."""

import numpy as np
from scipy.spatial.transform import Rotation

from transpose_ros.perception.geometry import frame_along
from transpose_ros.scenes import props, textures
from transpose_ros.scenes.assets import Assets, read_photo
from transpose_ros.scenes.chance import pick
from transpose_ros.scenes.fruit import Variety
from transpose_ros.scenes.grids import UP
from transpose_ros.scenes.placing import Room, move
from transpose_ros.scenes.scene import Material, Surface, View


def table(rng: np.random.Generator, view: View, varieties: list[Variety], count: int, assets: Assets) -> list[Surface]:
    """Up to `count` fruit among other things. The view must look at the origin."""
    room = Room(view)
    piled = count > 2 and rng.random() < 0.4
    heap = 0.034 * np.sqrt(count)
    middle = _spot(rng, view, 0.45)
    surfaces: list[Surface] = []
    for _ in range(count):
        left = count - sum(surface.fruit is not None for surface in surfaces)
        if left <= 0:
            break
        variety = pick(rng, varieties) if surfaces else varieties[0]
        fruit = move(variety.grow(rng, left), _lying(rng, variety.species.name))
        if count <= 2 and not surfaces and rng.random() < 0.3:
            held = room.admit(move(fruit, _any_way(rng), middle + 0.1 * UP))
            if held:
                surfaces += held + room.grasp(rng, held[0])
                continue
        for _ in range(6):
            place = middle + rng.uniform(-heap, heap, 3) if piled else _spot(rng, view, 1.05) if surfaces else middle
            if placed := room.drop(fruit, place, 0.06 if piled else 0):
                surfaces += placed
                break
    if rng.random() < (0.6 if piled else 0.12):
        surfaces += move(props.dish(rng, 1.3 * heap + 0.04), np.eye(3), middle + 0.0005 * UP)
    return [*surfaces, *clutter(rng, room, int(rng.integers(0 if count else 2, 7))), table_top(rng, view, assets)]


def clutter(rng: np.random.Generator, room: Room, count: int) -> list[Surface]:
    surfaces = []
    for _ in range(count):
        if rng.random() < 0.5:
            thing = move(props.round_prop(rng), frame_along((*rng.normal(0, 0.4, 2), 1), rng.normal(size=3)))
        else:
            thing = move(props.tableware(rng), spin(rng))
        surfaces += room.drop(thing, _spot(rng, room.view, 1.1), 0)
    return surfaces


def spin(rng: np.random.Generator) -> np.ndarray:
    return Rotation.from_rotvec([0, 0, rng.uniform(0, 2 * np.pi)]).as_matrix()


def _any_way(rng: np.random.Generator) -> np.ndarray:
    return frame_along(rng.normal(size=3), rng.normal(size=3))


def _lying(rng: np.random.Generator, name: str) -> np.ndarray:
    if name == "banana":
        outer_curve = (0, pick(rng, [-1, 1]), rng.normal(0, 0.25)) if rng.random() < 0.7 else (0, *rng.normal(size=2))
        return spin(rng) @ frame_along((1, 0, rng.normal(0, 0.08)), outer_curve)
    if name in ("avocado", "lemon") and rng.random() < 0.85:
        return spin(rng) @ frame_along((1, 0, rng.normal(0, 0.2)), rng.normal(size=3))
    if rng.random() < 0.5:
        return frame_along((*rng.normal(0, 0.2, 2), pick(rng, [1, -1])), rng.normal(size=3))
    return _any_way(rng)


def _spot(rng: np.random.Generator, view: View, reach: float) -> np.ndarray:
    """A point of the table that is in view. Rays towards the horizon are cut short."""
    eye = view.pose[:3, 3]
    ray = view.scatter(rng, 1, 1, 1, reach)[0] - eye
    scale = (eye[2] - 0.03) / max(-ray[2], 1e-6)
    return (eye + ray * (scale if scale < 1.8 else rng.uniform(0.9, 1.8))) * (1, 1, 0)


def table_top(rng: np.random.Generator, view: View, assets: Assets) -> Surface:
    if assets.photos and rng.random() < 0.4:
        texture = textures.crop(rng, read_photo(pick(rng, assets.photos)), textures.TILE)
    else:
        texture = textures.table_top(rng)
    half = max(view.span * rng.uniform(0.65, 1.1), 0.9 * view.distance) + 0.1
    grid = np.array([[(-half, -half, 0), (half, -half, 0)], [(-half, half, 0), (half, half, 0)]])
    return Surface(grid @ spin(rng).T, Material(texture, rng.uniform(0, 0.15), 20, rng.uniform(0, 0.06)))
