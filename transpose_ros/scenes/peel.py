"""The skins of fruit. A texture's rows run from the blossom end to the stem."""

import cv2
import numpy as np

from transpose_ros.scenes.chance import log_uniform, pick
from transpose_ros.scenes.scene import Material
from transpose_ros.scenes.shapes import BANANA_STALK
from transpose_ros.scenes.textures import TILE, noise, paint, plain

_ALONG = np.linspace(0, 1, TILE[0], dtype=np.float32)[:, None]
_AROUND = np.linspace(0, 2 * np.pi, TILE[1], dtype=np.float32)
_FINISH = {  # the ranges of gloss, sharpness and bump
    "apple": ((0.08, 0.6), (15, 140), (0.005, 0.025)),
    "avocado": ((0.1, 0.55), (15, 80), (0.04, 0.24)),
    "banana": ((0.03, 0.16), (8, 30), (0.005, 0.02)),
    "orange": ((0.1, 0.45), (14, 60), (0.04, 0.12)),
    "lemon": ((0.1, 0.45), (14, 60), (0.035, 0.11)),
}


def peel(rng: np.random.Generator, name: str, on_tree: bool, samples: list[np.ndarray]) -> Material:
    """One variety's skin: procedural, or at times one of the `samples` of real peel."""
    if samples and rng.random() < (0.12 if on_tree and name == "avocado" else 0.3):
        texture = cv2.convertScaleAbs(pick(rng, samples), alpha=rng.uniform(1, 1.3))
    elif name == "apple":
        texture = _apple(rng)
    elif name == "avocado":
        texture = _avocado(rng, on_tree)
    elif name == "banana":
        texture = _banana(rng, on_tree)
    else:
        texture = _citrus(rng, name, on_tree)
    gloss, sharpness, bump = (log_uniform(rng, *limits) for limits in _FINISH[name])
    return Material(_mark_ends(rng, name, texture), gloss, sharpness, bump)


def _shade_of(rng: np.random.Generator, *colours: tuple[int, int, int]) -> np.ndarray:
    return np.array(pick(rng, colours)) * np.exp(rng.normal(0, 0.035, 3))


def _apple(rng: np.random.Generator) -> np.ndarray:
    texture = plain(_shade_of(rng, (150, 188, 62), (180, 198, 85), (220, 205, 90), (225, 195, 110), (135, 170, 70)))
    red = _shade_of(rng, (185, 32, 36), (140, 22, 32), (205, 60, 48), (210, 72, 78), (105, 22, 32), (195, 40, 55))
    cover = pick(rng, [-1.0, -0.2, 0.3, 0.6, 0.8, 1.0, 1.5])
    blush = cover + 0.4 * np.cos(_AROUND) * np.sin(np.pi * _ALONG) + 0.13 * noise(rng, 70)
    texture = paint(texture, red, blush + rng.uniform(0.02, 0.2) * noise(rng, 4, 45) + 0.06 * noise(rng, 2, 3))
    texture = paint(texture, red * 0.7, rng.uniform(0, 0.25) * noise(rng, 6, 60) * np.clip(blush, 0, 1))
    return paint(texture, (228, 212, 160), (noise(rng, 3) - 2.4) * rng.uniform(0.3, 1.5))


def _avocado(rng: np.random.Generator, on_tree: bool) -> np.ndarray:
    if rng.random() < (0.1 if on_tree else 0.45):
        colour = _shade_of(rng, (44, 36, 36), (56, 42, 44), (48, 50, 34))
    else:
        colour = _shade_of(rng, (84, 128, 46), (60, 100, 42), (108, 148, 56), (50, 78, 40), (92, 122, 62), (78, 98, 42))
    texture = paint(plain(colour), colour * (0.7, 0.6, 0.7), 0.25 + 0.2 * noise(rng, 50) + 0.2 * noise(rng, 3))
    return paint(texture, colour * 1.4 + (40, 30, 10), (noise(rng, 2.5) - 1.3) * rng.uniform(0.1, 0.8))


def _banana(rng: np.random.Generator, on_tree: bool) -> np.ndarray:
    texture = plain(_shade_of(rng, (238, 202, 62), (242, 214, 92), (228, 186, 56), (226, 208, 84)))
    unripe = rng.uniform(0.4, 1.6) if rng.random() < (0.6 if on_tree else 0.15) else rng.uniform(-0.8, 0.1)
    texture = paint(texture, _shade_of(rng, (122, 165, 58), (145, 178, 70)), unripe + 3 * (_ALONG - 0.45) ** 2)
    age = rng.uniform(0.3, 2.8) if unripe < -0.35 else 3
    texture = paint(texture, (98, 60, 30), 1.2 * (noise(rng, 9, 2) + 0.4 * noise(rng, 70, 30) - age))
    seams = np.cos(2.5 * _AROUND) ** 40 * rng.uniform(0, 0.5) * (1 + noise(rng, 30))
    return paint(texture, (85, 62, 32), seams + np.maximum(noise(rng, 20, 20) - 2.4, 0))


def _citrus(rng: np.random.Generator, name: str, on_tree: bool) -> np.ndarray:
    if name == "orange":
        colour = _shade_of(rng, (248, 152, 22), (245, 135, 18), (250, 170, 34), (242, 150, 40))
    else:
        colour = _shade_of(rng, (242, 212, 42), (238, 218, 78), (242, 200, 34), (222, 212, 66))
    texture = paint(plain(colour), colour * (0.92, 0.82, 0.6), 0.3 + 0.25 * noise(rng, 2) + 0.15 * noise(rng, 60))
    if rng.random() < (0.25 if on_tree else 0.08):
        texture = paint(texture, (125, 155, 45), rng.uniform(-0.4, 0.4) + 0.5 * _ALONG + 0.2 * noise(rng, 70))
    return paint(texture, (130, 95, 50), noise(rng, 4) - 3.1)


def _mark_ends(rng: np.random.Generator, name: str, texture: np.ndarray) -> np.ndarray:
    """The calyx and the stem's scar: on a round fruit, the only signs of its axis."""
    ragged = noise(rng, 14, 30)
    if name == "banana":
        stalk = _shade_of(rng, (140, 145, 58), (120, 100, 50), (165, 160, 62))
        texture = paint(texture, stalk, (_ALONG - BANANA_STALK + 0.02) * 14)
        return paint(texture, (42, 32, 24), (np.abs(_ALONG - 0.49) - 0.43 + 0.006 * ragged) * 50)
    if name == "apple":
        for from_end in (_ALONG, 1 - _ALONG):  # the sun reaches neither hollow, so either may stay pale
            pale = (rng.uniform(-0.08, 0.28) + 0.03 * ragged - from_end) * rng.uniform(4, 10)
            texture = paint(texture, _shade_of(rng, (215, 190, 95), (175, 185, 80), (220, 160, 85)), pale)
        russet = (_ALONG - rng.uniform(0.85, 0.95) + rng.uniform(0.005, 0.03) * ragged) * 12
        texture = paint(texture, _shade_of(rng, (140, 128, 58), (125, 95, 52), (130, 145, 60)), russet)
        return paint(texture, (48, 38, 26), (rng.uniform(0.005, 0.045) + 0.008 * ragged - _ALONG) * 60)
    return paint(texture, (110, 92, 42), (rng.uniform(0.01, 0.03) + 0.003 * ragged - _ALONG) * 70)
