"""Feeds views to the beliefs once the camera's pose at each is known, and meanwhile looks ahead with the newest."""

from collections import deque
from typing import NamedTuple

import numpy as np

from transpose_ros.perception.tracking.beliefs import BELIEF, absorb, begun, strain
from transpose_ros.perception.tracking.estimates import Estimates, estimate
from transpose_ros.perception.tracking.settings import Settings
from transpose_ros.perception.tracking.timing import Poses, Timing, evidence_of
from transpose_ros.perception.tracking.tracks import CAPACITY
from transpose_ros.perception.tracking.views import Views

_SMOOTHING = 0.15  # of the misfit, for each view
_GUST = 3.0  # seconds in which a wide swing is forgotten
_WORST_MISFIT = 30.0  # one wild view is no reason to start again


class _Frame(NamedTuple):
    time: float
    rows: np.ndarray
    views: Views


class Triangulation:
    """Rows are those of `Tracks`."""

    def __init__(self) -> None:
        self.timing = Timing()
        self.misfits = np.zeros(CAPACITY)
        self.strains = np.zeros(CAPACITY)  # the recent peak
        self._beliefs = np.zeros(CAPACITY, BELIEF)
        self._waiting: deque[_Frame] = deque()

    def move(self, pose: np.ndarray, time: float, settings: Settings) -> Poses:
        """Take the camera's pose at a new image's stamp."""
        self.timing.add(time, pose)
        while self._waiting and self._waiting[0].time <= time - self.timing.wait:
            self._commit(self._waiting.popleft(), settings)
        return self.timing.at(time)

    def restart(
        self, rows: np.ndarray, views: Views, units: np.ndarray, poses: Poses, time: float, settings: Settings
    ) -> None:
        self._beliefs[rows] = begun(views, units, poses, time, settings)
        self.misfits[rows] = self.strains[rows] = 0

    def surprises(self, rows: np.ndarray, views: Views, poses: Poses, time: float, settings: Settings) -> np.ndarray:
        """The misfit of each view at the stamp offset that suits it best. Nothing is learnt."""
        return absorb(self._beliefs.take(rows), views, poses, time, settings).min(axis=1) / 3

    def update(
        self,
        rows: np.ndarray,
        views: Views,
        used: np.ndarray,
        priors: np.ndarray,
        poses: Poses,
        time: float,
        settings: Settings,
    ) -> tuple[Estimates, np.ndarray]:
        """Where the `used` fruit are, given priors (N, 2) of diameter and spread, and how much each view surprised.

        The other views are not fit to learn from.
        """
        beliefs = self._beliefs.take(rows)
        surprises = absorb(beliefs, views, poses, time, settings)
        beliefs, weights = beliefs if used.all() else beliefs.compress(used), poses.weights
        if len(beliefs):
            weights = self.timing.weights_with(evidence_of(surprises[used]))
            if self._waiting or self.timing.wait:
                self._waiting.append(_Frame(time, rows[used], views.select(used)))
            else:
                self._keep(rows[used], beliefs, surprises[used], settings)
                weights = self.timing.weights
        jolts = np.where(used, surprises @ weights, surprises @ poses.weights) / 3
        return estimate(beliefs, weights, *priors[used].T), jolts

    def _commit(self, frame: _Frame, settings: Settings) -> None:
        current = self._beliefs["time"][frame.rows] <= frame.time  # others were restarted while the frame waited
        rows = frame.rows[current]
        beliefs = self._beliefs.take(rows)
        surprises = absorb(beliefs, frame.views.select(current), self.timing.at(frame.time), frame.time, settings)
        self._keep(rows, beliefs, surprises, settings)

    def _keep(self, rows: np.ndarray, beliefs: np.ndarray, surprises: np.ndarray, settings: Settings) -> None:
        faded = self.strains[rows] * np.exp((self._beliefs["time"][rows] - beliefs["time"]) / _GUST)
        self._beliefs.put(rows, beliefs)
        self.timing.learn(evidence_of(surprises))
        misfits = np.minimum(surprises @ self.timing.weights / 3, _WORST_MISFIT)
        self.misfits[rows] += _SMOOTHING * (misfits - self.misfits[rows])
        self.strains[rows] = np.maximum(faded, strain(beliefs, self.timing.weights, settings))
