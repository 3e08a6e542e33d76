"""Things that are not fruit. Each is built in its own frame, upright, around the origin."""

import numpy as np

from transpose_ros.scenes import textures
from transpose_ros.scenes.chance import log_uniform, pick
from transpose_ros.scenes.fruit import MATTE
from transpose_ros.scenes.grids import arc, revolve, tube
from transpose_ros.scenes.scene import Material, Surface
from transpose_ros.scenes.textures import TILE, WHITE

_LATITUDE = np.linspace(1e-4, np.pi - 1e-4, 18)
_SPHERE = revolve(np.sin(_LATITUDE), -np.cos(_LATITUDE), 24)
GLAZE = Material(WHITE, gloss=0.6, sharpness=120)


def round_prop(rng: np.random.Generator) -> list[Surface]:
    """Something that could be taken for a fruit."""
    return pick(rng, [_ball, _ball, _tennis_ball, _tomato, _egg, _blob])(rng)


def tableware(rng: np.random.Generator) -> list[Surface]:
    return pick(rng, [_cup, _can, _box, dish])(rng)


def dish(rng: np.random.Generator, radius: float = 0.1) -> list[Surface]:
    """A plate or a shallow bowl, flat inside `radius`."""
    rim = rng.uniform(0.01, 0.05)
    grid = revolve(radius + np.array([1e-4 - radius, -0.01, 0, 0.025, 0.04]), [0, 0, 0, rim / 2, rim], 36)
    return [Surface(grid, GLAZE, _crockery_colour(rng))]


def fingers(rng: np.random.Generator, radius: float) -> list[Surface]:
    """A hand or a two-fingered gripper that reaches along +y to hold a ball of this radius at the origin."""
    human = rng.random() < 0.7
    colour = np.array([0.68, 0.4, 0.29]) * rng.uniform(0.2, 1.1) if human else np.full(3, log_uniform(rng, 0.02, 0.6))
    angles = np.array([-0.7, -0.22, 0.25, 0.7, np.pi] if human else [0, np.pi])
    outwards = np.column_stack([np.cos(angles), np.zeros_like(angles), np.sin(angles)])
    palm = np.array([0, -radius - 0.025, 0])
    tips = outwards * (radius + 0.003) * 0.95 + (0, radius * rng.uniform(0.2, 0.7), 0)
    digits = tube(arc(palm + outwards * 0.02, tips, outwards * 0.022, 8), [0.013, 0.012, *[0.01] * 4, 0.008, 1e-4], 8)
    arm = tube(palm - np.outer([-0.015, 0, 0.04, 0.08, 0.35], (0, 1, 0)), [1e-4, 0.036, 0.04, 0.028, 0.04], 10)
    skin = Material(WHITE, gloss=0.08, sharpness=12, bump=0.03)
    return [Surface(digits, skin, colour), Surface(arm, skin, colour)]


def _vivid(rng: np.random.Generator) -> np.ndarray:
    return rng.uniform(0.1, 0.95, 3) ** 2


def _crockery_colour(rng: np.random.Generator) -> np.ndarray:
    return _vivid(rng) if rng.random() < 0.5 else np.full(3, rng.uniform(0.5, 0.85))


def _ball(rng: np.random.Generator) -> list[Surface]:
    stripes = np.sin(np.linspace(0, rng.uniform(3, 25), TILE[0]))[:, None] * 20 * (rng.random() < 0.6)
    texture = textures.paint(textures.plain(rng.uniform(10, 255, 3)), rng.uniform(0, 255, 3), stripes)
    return [Surface(_SPHERE * rng.uniform(0.02, 0.06), Material(texture, rng.uniform(0, 0.8), 150))]


def _tennis_ball(rng: np.random.Generator) -> list[Surface]:
    seam = 0.5 + 0.24 * np.sin(np.linspace(0, 4 * np.pi, TILE[1])) - np.linspace(0, 1, TILE[0])[:, None]
    felt = textures.paint(textures.plain((205, 228, 65)), (165, 190, 60), 0.3 + 0.3 * textures.noise(rng, 2))
    return [Surface(_SPHERE * 0.033, Material(textures.paint(felt, (235, 235, 220), 2.5 - 110 * abs(seam)), bump=0.12))]


def _tomato(rng: np.random.Generator) -> list[Surface]:
    radius, squat = rng.uniform(0.022, 0.042), rng.uniform(0.72, 0.9)
    calyx = revolve([0.6, 0.2, 0.06, 0.05, 1e-4], [0.92, 1.02, 1.04, 1.35, 1.35], 12)
    calyx[0, 1::2] = calyx[1, 1::2]
    scale = radius * np.array([1, 1, squat])
    colour = (0.72, rng.uniform(0.02, 0.07), 0.012)
    return [Surface(_SPHERE * scale, GLAZE, colour), Surface(calyx * scale, MATTE, (0.06, 0.15, 0.03))]


def _egg(rng: np.random.Generator) -> list[Surface]:
    grid = revolve(0.022 * np.sin(_LATITUDE) * (1 + 0.13 * np.cos(_LATITUDE)), -0.029 * np.cos(_LATITUDE))
    colour = pick(rng, [(0.82, 0.78, 0.7), (0.65, 0.38, 0.22)])
    return [Surface(grid[..., ::-1], Material(WHITE, 0.06, 10), colour)]


def _blob(rng: np.random.Generator) -> list[Surface]:
    lumps = 1 + 0.11 * np.sin(_SPHERE @ rng.normal(0, 2.5, (3, 4)) + rng.uniform(0, 6, 4)).sum(axis=-1, keepdims=True)
    material = Material(WHITE, rng.uniform(0, 0.4), bump=rng.uniform(0, 0.2))
    return [Surface(_SPHERE * lumps * rng.uniform(0.02, 0.055, 3), material, _vivid(rng))]


def _cup(rng: np.random.Generator) -> list[Surface]:
    radius, height = rng.uniform(0.033, 0.045), rng.uniform(0.07, 0.11)
    wall = revolve(radius * np.array([0.8, 1, 1, 0.92, 0.92, 0.75, 1e-3]), height * np.array([0, 1, 1, 1, 1, 0.1, 0.1]))
    low, high = np.array([(0.83 * radius, 0, 0.2 * height), (0.95 * radius, 0, 0.85 * height)])
    colour = _crockery_colour(rng)
    return [Surface(wall, GLAZE, colour), Surface(tube(arc(low, high, (0.03, 0, 0), 8), 0.005), GLAZE, colour)]


def _closed_cylinder(segments: int) -> np.ndarray:
    return revolve([1e-3, 1, 1, 1, 1, 1, 1, 1, 1e-3], [0, 0, *np.linspace(0, 1, 5), 1, 1], segments)


def _can(rng: np.random.Generator) -> list[Surface]:
    scale = np.array([0.033, 0.033, rng.uniform(0.06, 0.2)])
    return [Surface(_closed_cylinder(20) * scale, Material(textures.printed(rng), 0.5, 60))]


def _box(rng: np.random.Generator) -> list[Surface]:
    grid = np.repeat(_closed_cylinder(4), 2, axis=1)[:, 1:] @ np.array([(1, 1, 0), (-1, 1, 0), (0, 0, 1)])
    return [Surface(grid * rng.uniform(0.02, (0.08, 0.05, 0.16)), Material(textures.printed(rng), 0.1))]
