"""Which fruit get a second look in this image, and what earlier looks found of the others."""

from functools import cache

import numpy as np

from transpose_ros.perception.second_look import Findings, can_be_cropped, corrected, rescored
from transpose_ros.perception.sightings import Sightings

_NEVER = 1000  # images waited
_SAME_PLACE, _SAME_SIZE = 1.0, 0.3  # from one image to the next: in half-angles, and as a log
_OUTDATED = 0.12, 0.15  # the change in log size or visible share, after which a look's shift and growth are dropped
_MISSED = 3  # images for which a fruit that is not seen is remembered
_NEW_EVIDENCE = 0.5


class Rota:
    """Follows sightings from image to image by their bearings. It also follows those that a look refused."""

    def __init__(self) -> None:
        self._known = np.zeros(0, _entry(0))

    def choose(self, seen: Sightings, diameters: np.ndarray, threshold: float, count: int) -> np.ndarray:
        """The nearest fruit, then the others by how near and doubtful they are and how long they have waited."""
        self._follow(seen)
        known = self._known[: len(seen.scores)]
        scores = rescored(seen.scores, known["evidence"]).max(axis=1)
        nearness = np.sin(seen.half_angles) / diameters[seen.labels] * can_be_cropped(seen)
        promise = np.minimum(seen.scores.max(axis=1) / threshold, 1) ** 3
        need = nearness * (1.5 - scores) * promise * (1 + known["waited"])
        if count > 1 and (believed := nearness * (scores >= threshold)).any():
            need[believed.argmax()] = np.inf
        return (-need).argsort(kind="stable")[: min(count, np.count_nonzero(need))]

    def note(self, seen: Sightings, rows: np.ndarray, found: Findings) -> None:
        """What was found for the chosen rows."""
        chosen = self._known.take(rows)
        share = np.where(chosen["waited"] >= _NEVER, 1, _NEW_EVIDENCE)[:, None]
        chosen["evidence"] += share * (found.evidence - chosen["evidence"])
        chosen["shift"], chosen["growth"], chosen["waited"] = found.shifts, found.growths, 0
        chosen["then"] = _looks(seen)[rows]
        self._known.put(rows, chosen)

    def apply(self, seen: Sightings) -> Sightings:
        """Correct every sighting by its latest look."""
        known = self._known[: len(seen.scores)]
        holds = (np.abs(_looks(seen) - known["then"]) < _OUTDATED).all(axis=1)
        return corrected(seen, known["shift"] * holds[:, None], known["growth"] * holds, known["evidence"])

    def _follow(self, seen: Sightings) -> None:
        """Put the entries in the order of the sightings, with those that were missed behind them."""
        before = self._known
        known = np.zeros(len(seen.scores), _entry(seen.scores.shape[1]))
        known["waited"], left = _NEVER, before["missed"] < _MISSED
        if len(before) and len(known):
            apart = np.sqrt(np.maximum(2 - 2 * seen.bearings @ before["bearing"].T, 0)) / seen.half_angles[:, None]
            growths = np.log(seen.half_angles)[:, None] - np.log(before["half_angle"])
            gaps = (apart / _SAME_PLACE) ** 2 + (growths / _SAME_SIZE) ** 2
            nearest, rows = gaps.argmin(axis=1), np.arange(len(known))
            same = (gaps[rows, nearest] < 1) & (gaps.argmin(axis=0)[nearest] == rows)
            known[same], left[nearest[same]] = before[nearest[same]], False
        known["bearing"], known["half_angle"], known["missed"] = seen.bearings, seen.half_angles, -1
        self._known = np.concatenate([known, before[left]]) if left.any() else known
        self._known["missed"] += 1
        self._known["waited"] += 1


def _looks(seen: Sightings) -> np.ndarray:
    """What `_OUTDATED` compares (N, 2)."""
    return np.array([np.log(seen.half_angles), seen.visible]).T


@cache
def _entry(classes: int) -> np.dtype:
    sizes = {"bearing": (3,), "shift": (3,), "evidence": (classes,), "then": (2,)}
    names = *sizes, "half_angle", "growth", "waited", "missed"
    return np.dtype([(name, float, sizes.get(name, ())) for name in names])
