"""The crop's mean size, as the user stated it and as measured fruit show it."""

import math
from collections import defaultdict
from collections.abc import Mapping

_WITHIN_CROP = 0.08  # fruit differ by this share however well their mean is known
_BETWEEN_CROPS, _STATED = 0.11, 0.03  # the spread of the mean before any fruit is measured
_SHARED = 0.015  # the error that all measurements have in common
_REMEMBERED = 100  # fruit of each class
MEASURED = 0.04  # the widest spread of a diameter that is worth learning from


class Crop:
    def __init__(self) -> None:
        self._measured: dict[str, dict[int, float]] = defaultdict(dict)  # log diameters by class and id

    def learn(self, label: str, fruit_id: int, diameter: float) -> None:
        """Each fruit counts once, however often it is seen."""
        measured = self._measured[label]
        measured[fruit_id] = math.log(diameter)
        if len(measured) > _REMEMBERED:
            del measured[next(iter(measured))]

    def prior(self, label: str, typical: float, stated: Mapping[str, float]) -> tuple[float, float]:
        """A fruit's likely diameter, and its spread as a share. `typical` is its class's, in any crop."""
        mean, variance = math.log(stated.get(label, typical)), (_STATED if label in stated else _BETWEEN_CROPS) ** 2
        if measured := self._measured.get(label):
            gain = variance / (variance + (_WITHIN_CROP**2 + MEASURED**2) / len(measured) + _SHARED**2)
            mean, variance = mean + gain * (sum(measured.values()) / len(measured) - mean), variance * (1 - gain)
        return math.exp(mean), math.sqrt(_WITHIN_CROP**2 + variance)

    def has_measured(self, label: str) -> bool:
        return label in self._measured
