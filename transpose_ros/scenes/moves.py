"""How an arm moves its camera: from rest to rest, in straight lines."""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from transpose_ros.perception.geometry import turns_between, unit
from transpose_ros.scenes.scene import rigid

SWEEP, _WIDE_SWEEP, APPROACH, STANDOFF = 0.15, 0.22, 0.3, 0.2  # metres


class Move:
    """Through poses (4x4), each reached the given seconds after the one before."""

    def __init__(self, start: np.ndarray, legs: Sequence[tuple[float, np.ndarray]]) -> None:
        self._times = np.cumsum([0, *(seconds for seconds, _ in legs)])
        self.seconds = float(self._times[-1])
        poses = np.array([start, *(pose for _, pose in legs)])
        self._places, self._turns = poses[:, :3, 3], Slerp(self._times, Rotation.from_matrix(poses[:, :3, :3]))

    def times(self, rate: float) -> np.ndarray:
        return np.arange(round(self.seconds * rate) + 1) / rate

    def at(self, time: float) -> np.ndarray:
        leg, share = divmod(np.interp(time, self._times, np.arange(len(self._times))), 1)
        eased = np.interp(leg + share**2 * (3 - 2 * share), np.arange(len(self._times)), self._times)
        return rigid(self._turns(eased).as_matrix(), [np.interp(eased, self._times, each) for each in self._places.T])


def sweep(home: np.ndarray, _target: np.ndarray) -> Move:
    left, right = _sides(home)
    return Move(left, [(0.3, left), (1.5, right), (0.3, right)])


def approach(home: np.ndarray, target: np.ndarray) -> Move:
    near = rigid(home[:3, :3], home[:3, 3] + APPROACH * unit(target - home[:3, 3]))
    return Move(home, [(0.3, home), (2.4, near), (0.3, near)])


def straight_pick(home: np.ndarray, target: np.ndarray) -> Move:
    """Look, sweep from afar, go straight to the standoff, and wait."""
    left, right = _sides(home)
    near = _standoff(home, target)
    return Move(left, [(0.5, left), (1.3, right), (2.5, near), (1.5, near)])


def pick(home: np.ndarray, target: np.ndarray) -> Move:
    """Look, go to one side of the standoff, sweep to the other while facing the target, and wait."""
    left, right = (_facing(side, target) for side in _sides(_standoff(home, target)))
    return Move(home, [(0.5, home), (2.5, left), (1.8, right), (1.0, right)])


def full_pick(home: np.ndarray, target: np.ndarray) -> Move:
    """The same with a sweep of three typical diameters, there and back, as the picking example makes it."""
    left, right = (_facing(side, target) for side in _sides(_standoff(home, target), _WIDE_SWEEP))
    return Move(home, [(0.5, home), (2.5, left), (2.0, right), (0.5, right), (2.0, left), (0.5, left)])


def _sides(pose: np.ndarray, width: float = SWEEP) -> list[np.ndarray]:
    return [pose @ rigid(np.eye(3), (side * width / 2, 0, 0)) for side in (-1, 1)]


def _standoff(home: np.ndarray, target: np.ndarray) -> np.ndarray:
    return _facing(rigid(home[:3, :3], target - STANDOFF * unit(target - home[:3, 3])), target)


def _facing(pose: np.ndarray, target: np.ndarray) -> np.ndarray:
    (turn,) = turns_between(pose[None, :3, 2], unit(target - pose[:3, 3])[None])
    return rigid(turn @ pose[:3, :3], pose[:3, 3])
