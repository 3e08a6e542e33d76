"""Errors that a real robot has, put between the network and the tracker."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from transpose_ros.evaluation.trials.takes import CAMERA, Take
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.geometry import unit
from transpose_ros.scenes.scene import rigid


class Faults(NamedTuple):
    """Each has exactly this size, in a random direction."""

    hand_eye_degrees: float = 0.0
    hand_eye_metres: float = 0.0
    focal: float = 0.0  # as a share
    late: float = 0.0  # seconds; below 0, stamps are early
    pixel_noise: float = 0.0
    leaf_shift: float = 0.0  # diameters; like `leaf_size`, it sets in a third of the way through
    leaf_size: float = 0.0  # as a share


def with_faults(
    take: Take, sightings: list[list[Fruit]], faults: Faults, rng: np.random.Generator
) -> Iterator[tuple[list[Fruit], np.ndarray, float]]:
    """The arguments of `FruitTracker.update` for each image."""
    turn, shift = unit(rng.normal(size=(2, 3))) * [[np.radians(faults.hand_eye_degrees)], [faults.hand_eye_metres]]
    mount = rigid(Rotation.from_rotvec(turn).as_matrix(), shift)
    focal, size = 1 + rng.choice([-1, 1], 2) * (faults.focal, faults.leaf_size)
    aside = unit(rng.normal(size=3) * (1, 1, 0)) * faults.leaf_shift

    def misread(fruit: Fruit, behind_leaf: bool) -> Fruit:
        seen = fruit.observation
        reach = seen.bearing / (2 * np.sin(seen.half_angle))
        reach = reach + rng.normal(0, faults.pixel_noise / CAMERA.focal, 3) * (reach[2], reach[2], 0)
        reach = (reach * size + aside if behind_leaf else reach) * (1, 1, focal)
        half_angle = np.arcsin(min(0.5 / np.linalg.norm(reach), 1))
        outline = np.arcsin(min(np.sin(seen.outline or np.nan) * np.sin(half_angle) / np.sin(seen.half_angle), 1))
        return replace(fruit, observation=replace(seen, bearing=unit(reach), half_angle=half_angle, outline=outline))

    for time, fruits in zip(take.times, sightings, strict=True):
        stamp = time + faults.late
        yield [misread(fruit, time > take.times[-1] / 3) for fruit in fruits], take.move.at(stamp) @ mount, stamp
