"""Procedural pictures: noise, leaves, bark, table tops and backdrops. All are RGB bytes."""

from functools import cache

import cv2
import numpy as np
from numpy.typing import ArrayLike

from transpose_ros.perception.images import OPAQUE
from transpose_ros.scenes.chance import log_uniform, pick

TILE = (256, 512)  # rows and columns of every texture
WHITE = np.full((*TILE, 3), 255, np.uint8)


@cache
def noise_field(across: float, along: float, seed: int = 0) -> np.ndarray:
    """Noise that tiles, with unit spread, and grains of these sizes in texels across columns and along rows."""
    rows, columns = np.fft.fftfreq(TILE[0])[:, None] * along, np.fft.rfftfreq(TILE[1]) * across
    spectrum = np.fft.rfft2(np.random.default_rng(seed).normal(size=TILE)) / (1 + 9 * (rows**2 + columns**2)) ** 2
    field = np.fft.irfft2(spectrum)
    return ((field - field.mean()) / field.std()).astype(np.float32)


def noise(rng: np.random.Generator, across: float, along: float | None = None) -> np.ndarray:
    return np.roll(noise_field(across, along or across), tuple(rng.integers(TILE)), axis=(0, 1))


def plain(colour: ArrayLike) -> np.ndarray:
    return cv2.resize(np.clip(colour, 0, 255).astype(np.uint8).reshape(1, 1, 3), TILE[::-1])


def paint(picture: np.ndarray, colour: ArrayLike, cover: np.ndarray) -> np.ndarray:
    """Lay a colour over a texture. `cover` broadcasts to the tile, and is clipped to 0..1."""
    cover = np.clip(np.broadcast_to(cover, TILE), 0, 1).astype(np.float32)
    return cv2.blendLinear(picture, plain(colour), 1 - cover, cover)


def crop(rng: np.random.Generator, picture: np.ndarray, size: tuple[int, int], least: float = 0.5) -> np.ndarray:
    """A random part of a picture, at least this share of each side, resized to (rows, columns)."""
    height, width = np.maximum(np.array(picture.shape[:2]) * rng.uniform(least, 1), 1).astype(int)
    top, left = rng.integers(picture.shape[0] - height + 1), rng.integers(picture.shape[1] - width + 1)
    return cv2.resize(picture[top : top + height, left : left + width], size[::-1])


@cache
def leaf_veins() -> np.ndarray:
    """Nearly grey, to be tinted leaf by leaf."""
    along, across = np.linspace(0, 1, TILE[0])[:, None], np.abs(np.linspace(-1, 1, TILE[1]))
    ribs = np.exp(-((across / 0.05) ** 2)) + 0.45 * np.cos(np.pi * (8 * along - 2 * across)) ** 24
    return paint(paint(plain((195, 200, 195)), (150, 165, 150), 0.3 + 0.2 * noise_field(40, 20)), (255, 255, 225), ribs)


def bark(rng: np.random.Generator) -> np.ndarray:
    colour = np.array(pick(rng, [(105, 85, 65), (120, 112, 100), (80, 60, 48), (115, 115, 70)]))
    return paint(plain(colour), colour * 0.45, 0.35 + 0.3 * noise(rng, 20, 3))


def printed(rng: np.random.Generator) -> np.ndarray:
    """Packaging: blocks of colour and lettering."""
    picture = plain(rng.uniform(20, 255, 3))
    for _ in range(4):
        corners = rng.integers(TILE[::-1], size=(3, 2)).tolist()
        cv2.rectangle(picture, corners[0], corners[1], rng.uniform(0, 255, 3).tolist(), -1)
        word = "".join(map(chr, rng.integers(65, 91, 6)))
        cv2.putText(picture, word, corners[2], cv2.FONT_HERSHEY_SIMPLEX, 1.5, rng.uniform(0, 255, 3).tolist(), 3)
    return picture


def table_top(rng: np.random.Generator) -> np.ndarray:
    kind = pick(rng, ["wood", "wood", "cloth", "stone", "plain", "plain"])
    if kind == "wood":
        colour = np.array(pick(rng, [(190, 145, 95), (125, 80, 48), (215, 185, 140), (75, 50, 38)]))
        grain = 0.4 + 0.2 * noise(rng, 120, 2) + 0.12 * noise(rng, 200, 15)
        return paint(plain(colour), colour * 0.62, grain + (np.arange(TILE[0]) % rng.integers(25, 200) == 0)[:, None])
    colour = rng.uniform(25, 245) + rng.normal(0, pick(rng, [4, 10, 45]), 3)
    if kind == "cloth":
        period = rng.integers(4, 24)
        checks = (np.arange(TILE[0]) // period % 2)[:, None] + np.arange(TILE[1]) // (2 * period) % 2
        return paint(plain(colour), rng.uniform(0, 255, 3), checks * 0.45)
    mottle = 0.2 * noise(rng, 2) + 0.2 * noise(rng, 20) if kind == "stone" else 0.04 * noise(rng, 60)
    return paint(plain(colour), colour * 0.5, 0.2 + mottle)


def far_foliage(rng: np.random.Generator, size: tuple[int, int], twigs: list[np.ndarray]) -> np.ndarray:
    """Trees too far away to model, with gaps of sky or soil. `twigs` are RGBA pictures to scatter over them."""
    green = np.array([rng.uniform(50, 115), rng.uniform(95, 135), rng.uniform(30, 70)])
    grain = pick(rng, [3, 5, 9])
    picture = paint(
        plain(green * 1.25), green * 0.2, 0.55 + 0.35 * noise(rng, grain, grain / 1.5) + 0.2 * noise(rng, 40)
    )
    gap = pick(rng, [(240, 245, 250), (150, 190, 240), (205, 222, 245), (140, 115, 85), (125, 155, 75)])
    slope = np.linspace(1, -1, TILE[0])[:, None] * (2 if gap[2] > 200 else -2)
    picture = paint(picture, gap, 2 * (noise(rng, 60) + 0.7 * noise(rng, grain) + slope - rng.uniform(0, 3.5)))
    picture = cv2.resize(picture, size[::-1])
    for _ in range(rng.integers(25) if twigs else 0):
        side = max(1, int(min(size) * log_uniform(rng, 0.2, 0.6)))
        twig = cv2.resize(np.rot90(pick(rng, twigs), int(rng.integers(4))), (side, side))
        top, left = rng.integers(size[0] - side + 1), rng.integers(size[1] - side + 1)
        shaded = cv2.convertScaleAbs(twig[..., :3], alpha=rng.uniform(0.4, 1.1))
        # Autumn leaves, far off, would pass for unlabelled oranges.
        shaded[..., 0] = np.minimum(shaded[..., 0], shaded[..., 1] * 0.85)
        np.copyto(picture[top : top + side, left : left + side], shaded, where=twig[..., 3:] > OPAQUE)
    return picture


def far_room(rng: np.random.Generator, size: tuple[int, int]) -> np.ndarray:
    """A wall with furniture, as blocks of dull colour."""
    picture = cv2.resize(table_top(rng), size[::-1])
    for _ in range(rng.integers(12)):
        corners = rng.integers(size[::-1], size=(2, 2)).tolist()
        cv2.rectangle(picture, corners[0], corners[1], (rng.uniform(20, 240) + rng.normal(0, 18, 3)).tolist(), -1)
    return cv2.blur(picture, (5, 5))
