"""The colours of each fruit's visible skin."""

import cv2
import numpy as np

from transpose_ros.perception.refinement import Skins, pick

COLOURS = ("red", "orange", "yellow", "green", "purple", "dark")
_HUES = (15, 42, 66, 170, 330)  # degrees at which each of the first five ends; red begins again at the last
_BY_HUE = np.searchsorted(_HUES, 2 * np.arange(256), side="right") % len(_HUES)
_PALE, _DIM, _BLACK = 50, 80, 28  # of 255: a saturation, and two values


def colour_shares(rgb: np.ndarray, skins: Skins) -> np.ndarray:
    """Shares (N, COLOURS), which leave out glare and leaves. They are all zero for a fruit that is white or grey."""
    skin = np.ascontiguousarray(pick(rgb.transpose(2, 0, 1), skins.pixels).transpose(1, 2, 0))
    hue, saturation, value = cv2.split(cv2.cvtColor(skin, cv2.COLOR_RGB2HSV))
    pale = saturation < _PALE
    dark = value < np.where(pale, _DIM, _BLACK)
    names = np.where(dark, COLOURS.index("dark"), _BY_HUE.take(hue.astype(int)))
    weights = skins.weights * (dark | ~pale)
    totals = np.maximum(weights.sum(axis=1), skins.weights.sum(axis=1) / 2)  # a few tinted pixels are no colour
    slots = names + len(COLOURS) * np.arange(len(names))[:, None]
    sums = np.bincount(slots.ravel(), weights.ravel(), len(names) * len(COLOURS))
    return sums.reshape(-1, len(COLOURS)) / totals[:, None]
