"""Where the camera was when an image was taken, which is seldom where its stamp says.

The offset between stamps and poses is one of a fixed set of guesses. Every fruit is followed under all of them at once,
and the guesses are weighted by how well they foretell the images. Unlike a linearised offset, this stays right when the
camera starts or stops within the offset.
"""

from typing import NamedTuple

import numpy as np

from transpose_ros.perception.geometry import matrices, quaternions

_STEP = 0.02
_GRID = _STEP * np.arange(-12, 21)  # seconds by which a stamp is late
# A late first image was taken before the first pose. Each such guess comes twice: the camera was moving then, or still.
OFFSETS = np.r_[_GRID, _GRID[_GRID > 0]]
_EARLIEST = np.where(np.arange(len(OFFSETS)) < len(_GRID), -np.inf, 0)  # from the first pose's time
_LOG_PRIOR = -np.abs(OFFSETS) / 0.12
_KEPT = 1.0  # seconds of poses
_MEMORY = 120.0  # seconds in which old evidence fades
_WORST = -40.0  # the least log-likelihood of a guess, so that a changed offset is found again
_INDEPENDENT_FRUIT = 2  # fruit in one image share their wind and calibration, so more add no evidence
_AT_REST = np.repeat([0.005, 0.002], [3, 4])  # over the kept poses, in metres and in the quaternion
_RULED_OUT = 1e-4


class Poses(NamedTuple):
    """The camera at one image, under each guess of the offset."""

    rotations: np.ndarray  # (guesses, 3, 3)
    places: np.ndarray  # (guesses, 3)
    weights: np.ndarray
    rotation: np.ndarray  # this and the rest, under the likeliest guess
    place: np.ndarray


class Timing:
    def __init__(self) -> None:
        self._history = np.empty((0, 8))  # time, position and quaternion
        self._evidence = np.zeros(len(OFFSETS))
        self._at_rest = True
        self.weights = self.weights_with(0.0)

    def add(self, time: float, pose: np.ndarray) -> None:
        (quaternion,) = quaternions(pose[None, :3, :3])
        if len(self._history):
            quaternion *= np.copysign(1, quaternion @ self._history[-1, 4:])
            self._evidence *= np.exp((self._history[-1, 0] - time) / _MEMORY)
            times = self._history[:, 0]
            self._history = self._history[max(times.searchsorted(times[-1] - _KEPT) - 1, 0) :]
        self._history = np.concatenate([self._history, [[time, *pose[:3, 3], *quaternion]]])
        poses = self._history[:, 1:]
        self._at_rest = bool((poses.max(axis=0) - poses.min(axis=0) < _AT_REST).all())

    def at(self, time: float) -> Poses:
        """Interpolated within the history, and carried on at the last speed past its ends."""
        times = self._history[:, 0]
        wanted = np.maximum(time - OFFSETS, times[0] + _EARLIEST)
        if self._at_rest:  # or noise in the poses would pass for evidence
            wanted[:] = time
        before = times[1:-1].searchsorted(wanted)
        start, end = self._history.take([before, before + 1], axis=0, mode="clip")
        step = end - start
        poses = (start + ((wanted - start[:, 0]) / np.maximum(step[:, 0], 1e-9))[:, None] * step)[:, 1:]
        rotations, best = matrices(poses[:, 3:]), self.weights.argmax()
        return Poses(rotations, poses[:, :3], self.weights, rotations[best], poses[best, :3])

    def weights_with(self, evidence: np.ndarray | float) -> np.ndarray:
        logs = _LOG_PRIOR + self._evidence + evidence
        weights = np.exp(logs - logs.max())
        return weights / weights.sum()

    def learn(self, evidence: np.ndarray) -> None:
        total = self._evidence + evidence
        self._evidence = np.maximum(total - total.max(), _WORST)
        self.weights = self.weights_with(0.0)

    @property
    def wait(self) -> float:
        """How long after its stamp an image's pose may yet be unknown: while stamps may be early, it lies ahead."""
        return max(-OFFSETS[self.weights > _RULED_OUT].min(), 0.0)

    @property
    def offset(self) -> tuple[float, float]:
        mean = self.weights @ OFFSETS
        return float(mean), float(np.sqrt(self.weights @ (OFFSETS - mean) ** 2 + _STEP**2 / 12))


def evidence_of(surprises: np.ndarray) -> np.ndarray:
    """Each guess's log-likelihood, from squared normalised innovations (N, guesses). Student's t forgives outliers."""
    return -5.5 * np.log1p(surprises / 8).sum(axis=0) / max(len(surprises) / _INDEPENDENT_FRUIT, 1)
