"""Fruit on trees: clusters, leaves, branches and trellis wire, grown to fill a view."""

from itertools import pairwise

import numpy as np

from transpose_ros.perception.geometry import frame_along, unit
from transpose_ros.scenes import props, textures
from transpose_ros.scenes.assets import Assets
from transpose_ros.scenes.chance import log_uniform, pick
from transpose_ros.scenes.fruit import Variety
from transpose_ros.scenes.grids import UP, arc, tube
from transpose_ros.scenes.placing import Room, move
from transpose_ros.scenes.scene import Material, Surface, View

_LEAVES = {  # length in metres, and width over length
    "apple": (0.08, 0.56),
    "avocado": (0.15, 0.42),
    "banana": (0.3, 0.33),
    "orange": (0.09, 0.46),
    "lemon": (0.09, 0.48),
}
_GREENS = [(0.1, 0.22, 0.04), (0.06, 0.15, 0.04), (0.17, 0.3, 0.05), (0.1, 0.2, 0.09), (0.2, 0.28, 0.1)]
_MOST_LEAVES = 1100


def orchard(
    rng: np.random.Generator, view: View, variety: Variety, count: int, assets: Assets, in_the_open: bool = False
) -> list[Surface]:
    """A tree with up to `count` fruit. `in_the_open` keeps them whole in the frame, and most leaves behind them."""
    room = Room(view)
    surfaces = _hang_fruit(rng, room, variety, count, in_the_open)
    first_fruit = surfaces[0] if surfaces else None
    stalks = [after for before, after in pairwise(surfaces) if before.fruit and not after.fruit]
    stalk_ends = np.array([stalk.grid[-1, 0] for stalk in stalks]).reshape(-1, 3)
    if not in_the_open:
        for _ in range(rng.integers(1, 4) if rng.random() < (0.12 if count else 0.6) else 0):
            surfaces += room.admit(move(props.round_prop(rng), _hanging(rng), view.scatter(rng, 1, 0.8, 1.3)[0]))
        if first_fruit and variety.pixels > 50 and rng.random() < 0.12:
            surfaces += room.grasp(rng, first_fruit)
    bark = Material(pick(rng, assets.bark) if assets.bark and rng.random() < 0.6 else textures.bark(rng), bump=0.2)
    surfaces += _branches(rng, view, bark, stalk_ends, 1.15 if in_the_open else 0.8)
    if not in_the_open and rng.random() < 0.3:
        surfaces.append(_wires(rng, view))
    return surfaces + _foliage(rng, room, variety.species.name, stalk_ends, 1.0 if in_the_open else 0.65)


def _hanging(rng: np.random.Generator) -> np.ndarray:
    return frame_along(UP + rng.normal(0, 0.4, 3) * (1, 1, 0.6), rng.normal(size=3))


def _hang_fruit(rng: np.random.Generator, room: Room, variety: Variety, count: int, whole: bool) -> list[Surface]:
    surfaces: list[Surface] = []
    clustering = rng.uniform(0, 0.7)
    place = np.zeros(3)
    for _ in range(count):
        left = count - sum(surface.fruit is not None for surface in surfaces)
        if left <= 0:
            break
        fruit = variety.grow(rng, left)
        for _ in range(4):
            if whole:
                place = room.view.scatter(rng, 1, 0.9, 1.12, 0.56)[0]
            elif not surfaces:
                place = room.view.scatter(rng, 1, 1, 1, 0.7)[0]
            elif rng.random() < clustering:
                place = place + unit(rng.normal(size=3)) * variety.species.diameter * rng.uniform(1, 1.3)
            else:
                place = room.view.scatter(rng, 1, 0.8, 1.25 + 0.1 / room.view.distance, 1.05)[0]
            # Bananas grow upwards from their stalks, and hang from them in shops.
            flip = np.diag([1, -1, -1]) if variety.species.name == "banana" and rng.random() < 0.3 else np.eye(3)
            if hung := room.admit(move(fruit, _hanging(rng) @ flip, place)):
                surfaces += hung
                break
    return surfaces


def _branches(rng: np.random.Generator, view: View, bark: Material, ends: np.ndarray, near: float) -> list[Surface]:
    """Limbs anywhere in the view, and a twig through the end of each stalk."""
    limbs = int(rng.integers(2, 6 + int(6 * view.span)))
    middles = np.vstack([view.scatter(rng, limbs, near, 1.7 + 0.2 / view.distance, 1.1), ends])
    radii = np.concatenate([np.exp(rng.uniform(-6.2, -4, limbs)), rng.uniform(0.002, 0.005, len(ends))])
    radii = np.minimum(radii, 0.025 * view.span)
    halves = np.concatenate([rng.uniform(0.3, 0.9, limbs) * view.span, rng.uniform(0.06, 0.2, len(ends))])[:, None]
    # Mostly across the view, so that none runs into the lens.
    along = unit(rng.normal(size=middles.shape) * np.array([1, 0.8, 0.15])) @ view.pose[:3, :3].T * halves
    bow = rng.normal(0, 0.1, middles.shape) * halves
    paths = arc(middles - along - bow, middles + along - bow, bow, 7) + rng.normal(0, 0.002, (len(middles), 7, 3))
    return [Surface(tube(paths, radii[:, None] * np.linspace(1.25, 0.6, 7)), bark)]


def _wires(rng: np.random.Generator, view: View) -> Surface:
    middles = view.scatter(rng, int(rng.integers(1, 4)), 0.75, 1.2)
    along = (view.pose[:3, 0] + rng.normal(0, 0.08, 3)) * 2 * view.span
    grid = tube(arc(middles - along, middles + along, np.zeros(3), 3), rng.uniform(0.001, 0.0025))
    return Surface(grid, props.GLAZE, log_uniform(rng, 0.03, 0.6))


def _foliage(rng: np.random.Generator, room: Room, name: str, stalk_ends: np.ndarray, near: float) -> list[Surface]:
    view = room.view
    # At times the leaves are another tree's, so that they do not give the class away.
    length, aspect = _LEAVES[name if rng.random() < 0.75 else pick(rng, list(_LEAVES))]
    length *= rng.uniform(0.8, 1.2)
    layer = view.span**2 / (0.45 * aspect * length**2)  # the leaves that would cover the view once
    far = 1.6 + 0.35 / view.distance
    sprays = [
        view.scatter(
            rng,
            int(min(layer * rng.uniform(0.6, 2) * far, _MOST_LEAVES) / 4) + 4,
            1.12 + 0.05 / view.distance,
            far,
            1.3,
        ),
        view.scatter(
            rng, int(min(layer * 0.4 * rng.random() ** 2, _MOST_LEAVES / 3) / 4 + rng.random()), near, 1.1, 1.3
        ),
    ]
    roots = np.vstack([np.repeat(np.vstack(sprays), 4, axis=0), stalk_ends, stalk_ends])
    roots += rng.normal(0, 0.2 * length, roots.shape)
    grids = _leaves(rng, roots, length, aspect, view.pixels_across(length))
    grids = grids[room.clear_of(grids.reshape(len(grids), -1, 3))]
    if not len(grids):
        return []
    green = np.array(pick(rng, _GREENS))
    tint = green * np.exp(rng.normal(0, 0.25, (len(grids), 1)) + rng.normal(0, 0.1, (len(grids), 3)))
    tint[rng.random(len(grids)) < rng.uniform(0, 0.05)] = pick(rng, [(0.6, 0.5, 0.07), (0.3, 0.13, 0.04)])
    blade = Material(textures.leaf_veins(), log_uniform(rng, 0.04, 0.4), rng.uniform(12, 60), 0.04, 0.55)
    return [Surface(grids, blade, 1.4 * tint[:, None, None])]


def _leaves(rng: np.random.Generator, roots: np.ndarray, length: float, aspect: float, pixels: float) -> np.ndarray:
    """Blades that fold along the midrib, droop and ripple."""
    rows, columns = (5, 3) if pixels < 45 else (8, 3) if pixels < 130 else (15, 5)
    t, side = np.linspace(0, 1, rows)[:, None], np.linspace(-1, 1, columns)
    draws = rng.uniform((0, -0.1, -0.04, 0.6), (0.7, 0.5, 0.04, 1.25), (len(roots), 4))
    fold, droop, ripple, size = draws.T[..., None, None]
    x = side * aspect / 2 * (np.sin(np.pi * t**0.9).clip(0) ** 0.85 + 0.01)
    y = fold * np.abs(x) - droop * t**2 + ripple * np.sin(11 * t) * side
    blades = np.stack(np.broadcast_arrays(x, y, t), axis=-1) * (length * size)[..., None]
    pointing = rng.normal(size=roots.shape) - 0.6 * UP
    frames = frame_along(pointing, np.cross(UP + rng.normal(0, 0.8, roots.shape), pointing))
    return blades @ np.swapaxes(frames, 1, 2)[:, None] + roots[:, None, None]
