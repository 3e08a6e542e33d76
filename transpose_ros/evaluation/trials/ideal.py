"""Fruit as a network with known noise would report them, for timing and testing the tracker without pixels."""

import time

import numpy as np

from transpose_ros.perception.fruit import Fruit, Observation
from transpose_ros.perception.orientation import along_and_across
from transpose_ros.perception.tracking.tracker import FruitTracker
from transpose_ros.scenes import moves

TYPICAL = 0.075
_SPREAD = 0.015  # of the centre in diameters, and of the size as a share


def sighted(centres: np.ndarray, diameters: np.ndarray, pose: np.ndarray, rng: np.random.Generator) -> list[Fruit]:
    """Apples at `centres` (N, 3), seen from `pose`."""
    reach = (centres - pose[:3, 3]) @ pose[:3, :3] / diameters[:, None]
    reach = (reach + rng.normal(0, _SPREAD / 3, reach.shape)) * rng.normal(1, _SPREAD / 3, (len(reach), 1))
    lengths = np.linalg.norm(reach, axis=1)
    rays, covariances = reach / lengths[:, None], np.tile(np.diag([0, 0, 0, 0.1, 0.2, 3]), (len(reach), 1, 1))
    covariances[:, :3, :3] = along_and_across(rays, (0.13 * TYPICAL * lengths) ** 2, np.full(len(rays), 0.003**2))
    return [
        Fruit(
            label="apple",
            score=0.9,
            box=(0, 0, 1, 1),
            position=ray * length * TYPICAL,
            orientation=np.array([0, 0, 0, 1.0]),
            covariance=covariance,
            diameter=TYPICAL,
            size=np.full(3, TYPICAL),
            observation=Observation(ray, _SPREAD / length, np.arcsin(0.5 / length), _SPREAD, np.eye(3)[2], 0.3, 1.0),
        )
        for ray, length, covariance in zip(rays, lengths, covariances, strict=True)
    ]


def wall(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The centres and diameters of fruit that hang side by side, and all show from the origin."""
    side = int(np.ceil(count**0.5))
    grid = (np.indices((side, side)).reshape(2, -1).T[:count] - (side - 1) / 2) * 0.12
    depths = max(0.6, 0.14 * side) + rng.normal(0, 0.02, count)
    return np.column_stack([grid, depths]), TYPICAL * np.exp(rng.normal(0, 0.1, count))


def milliseconds(count: int) -> np.ndarray:
    """The time of each `update` during a pick at 30 images a second, with `count` fruit in every image."""
    rng, tracker, taken = np.random.default_rng(0), FruitTracker(), []
    centres, diameters = wall(count, rng)
    move = moves.pick(np.eye(4), np.array([0, 0, 0.5]))
    for stamp in move.times(30):
        pose = move.at(stamp)
        fruits, start = sighted(centres, diameters, pose, rng), time.perf_counter()
        tracker.update(fruits, pose, stamp)
        taken.append(1e3 * (time.perf_counter() - start))
    return np.array(taken)
