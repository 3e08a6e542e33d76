"""Which fruit the user wants to pick."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from transpose_ros.perception.colours import COLOURS
from transpose_ros.perception.errors import InputError, check_number
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.species import DIAMETERS

UNWANTED_SIZE = "size not wanted"  # a holdup, after all of the tracker's
_SURELY = 2.0  # spreads


@dataclass(frozen=True)
class Wanted:
    """By default, every fruit. Diameters are metres."""

    classes: Collection[str] = ()
    min_diameter: float | None = None
    max_diameter: float | None = None
    colours: Collection[str] = ()
    min_colour_share: float = 0.5  # of the skin, for those colours together

    def __post_init__(self) -> None:
        for name in ("classes", "colours"):
            object.__setattr__(self, name, _names(name, getattr(self, name)))
        require_among("colours", self.colours, COLOURS, "colours")
        check_number("min_colour_share", self.min_colour_share, 0.01, 1)
        for name in ("min_diameter", "max_diameter"):
            if getattr(self, name) is not None:
                check_number(f"{name}, in metres,", getattr(self, name), *DIAMETERS)
        if self.min_diameter and self.max_diameter and self.min_diameter >= self.max_diameter:
            raise InputError(f"min_diameter, {self.min_diameter}, must be under max_diameter, {self.max_diameter}")

    def require_classes(self, known: Collection[str]) -> None:
        require_among("classes", self.classes, known)

    def among(self, fruits: Iterable[Fruit]) -> list[Fruit]:
        """One view does not tell a size. So a fruit stays until its size is surely unwanted, but it is not ready."""
        kept = []
        for fruit in fruits:
            if self.classes and fruit.label not in self.classes:
                continue
            if self.colours and sum(fruit.colours.get(name, 0) for name in self.colours) < self.min_colour_share:
                continue
            nearest = min(max(fruit.diameter, self.min_diameter or 0), self.max_diameter or math.inf)
            if nearest == fruit.diameter:
                kept.append(fruit)
            elif abs(math.log(nearest / fruit.diameter)) < _SURELY * _size_spread(fruit):
                kept.append(replace(fruit, ready=False, holdup=fruit.holdup or UNWANTED_SIZE))
        return kept


def _size_spread(fruit: Fruit) -> float:
    """As a share. A size is as uncertain as the range at which it was seen, and as the focal length."""
    seen = fruit.observation
    distance = fruit.diameter / 2 / math.sin(seen.half_angle)
    return math.hypot(np.trace(fruit.covariance[:3, :3]) ** 0.5 / distance, seen.half_angle_spread, seen.focal_spread)


def _names(option: str, value: object) -> tuple[str, ...]:
    """From a list of names, of which each may hold several with commas between."""
    texts = [value] if isinstance(value, str) else value
    if not (isinstance(texts, Collection) and all(isinstance(text, str) for text in texts)):
        raise InputError(f"{option} must be a list of names, not {value!r}")
    return tuple(dict.fromkeys(" ".join(texts).lower().replace(",", " ").split()))


def require_among(option: str, names: Iterable[str], known: Collection[str], kind: str = "classes") -> None:
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"{option} names {', '.join(unknown)}, but the {kind} are {', '.join(known)}")
