"""Whole fruit, with peel and stalk, each in its own frame."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from transpose_ros.perception.species import Species
from transpose_ros.scenes.chance import pick
from transpose_ros.scenes.grids import arc, revolve, tube
from transpose_ros.scenes.scene import FruitBody, Material, Surface
from transpose_ros.scenes.shapes import fruit_shape
from transpose_ros.scenes.textures import WHITE

MATTE = Material(WHITE, gloss=0.05, bump=0.1)
_STALK_COLOURS = [(0.1, 0.055, 0.025), (0.16, 0.15, 0.04), (0.05, 0.03, 0.02)]
_GREEN_STALK_COLOURS = [(0.2, 0.27, 0.05), (0.32, 0.33, 0.08), (0.2, 0.14, 0.05)]
_SEPAL_COLOURS = [(0.04, 0.028, 0.018), (0.09, 0.06, 0.03), (0.16, 0.15, 0.08), (0.26, 0.2, 0.12), (0.17, 0.2, 0.05)]
_STALKS = {  # in diameters: the radius, and the longest on a tree and once picked
    "apple": (0.018, 0.55, 0.36),
    "avocado": (0.042, 2.6, 0.08),
    "orange": (0.024, 0.9, 0.03),
    "lemon": (0.028, 0.9, 0.04),
}


@dataclass(frozen=True)
class Variety:
    """Fruit of one kind that look alike."""

    species: Species
    peels: list[Material]
    on_tree: bool
    pixels: float  # their apparent diameter, which sets how finely they are meshed

    def grow(self, rng: np.random.Generator, most: int) -> list[Surface]:
        """One fruit followed by its stalk, or at times a hand of up to `most` bananas."""
        skin = pick(rng, self.peels)
        diameter = self.species.diameter * float(np.exp(rng.normal(0, self.species.spread)))
        if self.species.name != "banana":
            body = self._body(rng, skin, diameter)
            sepals = [_sepals(rng, body.grid[0, 0], diameter)] if self.species.name == "apple" else []
            return [body, *self._stalk(rng, body.grid[-1, 0], diameter), *sepals]
        count = min(most, int(rng.integers(2, 6))) if rng.random() < (0.5 if self.on_tree else 0.22) else 1
        hand = []
        for place in np.arange(count) - (count - 1) / 2:
            body = self._body(rng, skin, diameter * rng.uniform(0.97, 1.03))
            crown = np.array([-0.6, 0, 1.3]) * diameter
            fan = Rotation.from_rotvec([0.3 * place, 0, 0]).as_matrix()
            hand.append(body.moved(fan, crown - fan @ crown + (0, 0.2 * diameter * place, 0)))
        return hand

    def _body(self, rng: np.random.Generator, skin: Material, diameter: float) -> Surface:
        name = self.species.name
        rows = int(np.clip(3.2 * np.sqrt(self.pixels), 20 if name == "banana" else 14, 52))
        grid = fruit_shape(name, rng, rows) * diameter
        tint = np.exp(rng.normal(0, 0.08) + rng.normal(0, 0.04, 3))
        return Surface(grid, skin, tint, FruitBody(name, diameter, np.ptp(grid, axis=(0, 1)), np.eye(4)))

    def _stalk(self, rng: np.random.Generator, root: np.ndarray, diameter: float) -> list[Surface]:
        name = self.species.name
        radius, hanging, picked = np.array(_STALKS[name]) * diameter
        length = (hanging if self.on_tree else picked) * rng.uniform(0.4, 1)
        colour = pick(rng, _STALK_COLOURS if name == "apple" else _GREEN_STALK_COLOURS)
        lean = rng.normal(0, 0.13 * length, (2, 3)) * (1, 1, 0)
        path = arc(root - (0, 0, radius), root + lean[0] + (0, 0, length), lean[1] / 2)
        parts = [Surface(tube(path, radius * np.array([1.2, 1, 0.9, 1, 1.1])), MATTE, colour)]
        if name != "apple":
            button = revolve([0.075, 0.06, 0.03, 1e-4], [-0.012, 0.014, 0.026, 0.028], 10)
            button[:2, 1::2, :2] *= 0.7
            parts.append(Surface(root + button * diameter * rng.uniform(0.8, 1.25), MATTE, colour))
        return parts


def _sepals(rng: np.random.Generator, root: np.ndarray, diameter: float) -> Surface:
    """The dry star at an apple's blossom end, by which it is told from the stem's."""
    angles = np.arange(5) * 2 * np.pi / 5 + rng.normal(0, 0.25, 5)
    outwards = np.column_stack([np.cos(angles), np.sin(angles), np.zeros(5)])
    tips = outwards * rng.uniform(0.015, 0.1) * rng.uniform(0.5, 1.2, (5, 1)) - (0, 0, rng.uniform(0.035, 0.11))
    blades = tube(arc(0.015 * outwards, tips, (0, 0, -0.012), 4), [0.02, 0.017, 0.011, 0.003], 4)
    mottled = pick(rng, _SEPAL_COLOURS) * np.exp(rng.normal(0, 0.7, (*blades.shape[:-1], 1)))
    return Surface(root + blades * diameter, MATTE, mottled)
