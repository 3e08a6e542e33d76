"""Fruit in other colours, and oranges made into other fruit.

Open photos hold many orange trees, few lemon trees and no avocado tree. Left so, a network names a fruit among real
leaves by its colour. Shown every class in the same leaves and colours, it has to go by shape and peel.
"""

from dataclasses import replace

import cv2
import numpy as np

from transpose_ros.perception.boxes import sides
from transpose_ros.perception.species import LABELS
from transpose_ros.training.sample import Sample, Targets

_HUES = np.arange(256)  # in OpenCV's units of 2 degrees, as all hues here
_ORANGE_PEEL, _LEMON_PEEL = ([0, 3, 22, 33], [0.6, 1, 1, 0]), ([17, 26, 32, 40], [0, 1, 1, 0])
_PEEL_SHOWS = 50  # pixels across; under it an orange can pass for an apple, and would vanish as an avocado
_APPLE, _AVOCADO, _ORANGE, _LEMON = (LABELS[name] for name in ("apple", "avocado", "orange", "lemon"))


def disguised(photo: Sample, rng: np.random.Generator) -> Sample:
    """At times, a photo of an orange tree stretched and recoloured into one of another fruit."""
    if set(photo.fruits.label) != {_ORANGE} or (draw := rng.random()) > 0.6 or not _is_leafy(photo.rgb):
        return replace(photo, rgb=ripened(photo.rgb, set(photo.fruits.label), rng))
    stretch: float
    gains: tuple[float, float]
    if draw < 0.24:
        label, stretch, hue, gains = (
            _LEMON,
            rng.uniform(1.07, 1.35),
            rng.triangular(20, 24, 33),
            (rng.uniform(0.8, 1), 1),
        )
    elif np.median(sides(photo.fruits.box)) < _PEEL_SHOWS * rng.uniform(0.6, 1.4):
        label, stretch, hue = _APPLE, 1, rng.uniform(-9, 3) if rng.random() < 0.55 else rng.uniform(28, 44)
        gains = rng.uniform(0.25, 0.7), rng.uniform(0.5, 0.95)
    else:
        label, stretch, hue = _AVOCADO, rng.uniform(1.25, 1.65), rng.uniform(38, 58)
        gains = rng.uniform(0.45, 0.9), rng.uniform(0.33, 0.72)
    shift = hue - np.median([_hue_in(photo.rgb, box) for box in photo.fruits.box])
    rgb = _recoloured(photo.rgb, _ORANGE_PEEL, shift, *gains)
    factors = np.array([1, stretch] if label == _AVOCADO or rng.random() < 0.7 else [stretch, 1]) / stretch**0.5
    return Sample(
        cv2.resize(rgb, None, fx=factors[0], fy=factors[1]),
        Targets.boxed([label] * len(photo.fruits.box), photo.fruits.box * np.tile(factors, 2)),
        photo.ignored * np.tile(factors, 2),
    )


def ripened(rgb: np.ndarray, labels: set[int], rng: np.random.Generator) -> np.ndarray:
    """At times, another ripeness for an image whose fruit are all of one class."""
    draw = rng.random()
    if labels == {_ORANGE} and draw < 0.25:
        # Not gold: a ripe lemon can be as round as an orange, and it is the one that gets picked.
        shift = rng.uniform(14, 30) if draw < 0.15 and _is_leafy(rgb) else rng.uniform(0, 3)
        return _recoloured(rgb, _ORANGE_PEEL, shift, *[np.interp(shift, [10, 38], [1, 0.55])] * 2)
    if labels == {_LEMON} and draw < 0.35:
        return _recoloured(rgb, _LEMON_PEEL, -rng.uniform(1, 5))
    if labels == {_APPLE} and draw < 0.4 and _is_leafy(rgb):
        return _without_blush(rgb, rng)
    if labels == {_APPLE} and draw > 0.75:  # as dull as in shade, or against the sky
        return _recoloured(rgb, ([0], [1]), 0, rng.uniform(0.4, 0.8), rng.uniform(0.5, 1))
    return rgb


def _without_blush(rgb: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Red turns yellow or green, and keeps its shading."""
    red, green, blue = cv2.split(rgb)
    blush = cv2.subtract(red, green)
    change = rng.uniform(0, 1) * np.array([-0.45, -0.1, 0]) + (0, 0.9, rng.uniform(0, 0.3))
    return cv2.transform(cv2.merge([red, green, blue, blush]), np.column_stack([np.eye(3), change]))


def _recoloured(rgb: np.ndarray, peel: tuple, shift: float, saturation: float = 1, value: float = 1) -> np.ndarray:
    """`peel` gives the share of the change that each hue takes."""
    shares = np.interp(_HUES, *peel)
    hue, *rest = cv2.split(cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV))
    gains = (cv2.LUT(hue, 1 + (gain - 1) * shares) for gain in (saturation, value))
    dimmed = [cv2.multiply(each, gain, dtype=cv2.CV_8U) for each, gain in zip(rest, gains, strict=True)]
    turned = cv2.LUT(hue, (np.maximum.accumulate(_HUES + shift * shares) % 180).astype(np.uint8))
    return cv2.cvtColor(cv2.merge([turned, *dimmed]), cv2.COLOR_HSV2RGB)


def _hue_in(rgb: np.ndarray, box: np.ndarray) -> float:
    patch = cv2.getRectSubPix(rgb, (5, 5), ((box[:2] + box[2:]) / 2).tolist())
    return min(float(np.median(cv2.cvtColor(patch, cv2.COLOR_RGB2HSV)[..., 0])), 24)


def _is_leafy(rgb: np.ndarray) -> bool:
    red, green, blue = rgb[::8, ::8].reshape(-1, 3).T.astype(int)
    return bool(np.mean((green > red) & (green > blue + 8)) > 0.15)
