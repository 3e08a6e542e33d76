"""What the tracker made of a take, against the truth."""

from collections import defaultdict
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from transpose_ros.evaluation.stems import IN_95
from transpose_ros.evaluation.trials.faults import Faults, with_faults
from transpose_ros.evaluation.trials.takes import Take
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.geometry import angles_between
from transpose_ros.perception.tracking.tracker import FruitTracker

GRIPPER = 0.015  # the miss, in metres, that it forgives
_ANY_SIZE = 0.7  # the log of the range may be this far off in a report of the right fruit


class Outcome(NamedTuple):
    last_error: float  # the target's, at the end; infinite if it is not reported then
    ready_error: float  # the target's, when it first was ready; NaN if never
    ready_errors: list[float]  # of every ready report, to the nearest true fruit
    covered: list[bool]  # for every report of a true fruit, whether that lies in its 95% ellipsoid
    ready_covered: list[bool]
    passes: int  # true fruit that were reported
    switches: int  # times that one of them got another id
    offset: float  # the stamps', as estimated at the end


def replay(take: Take, sightings: list[list[Fruit]], faults: Faults, rng: np.random.Generator) -> Outcome:
    tracker = FruitTracker()
    ids: dict[int, list] = defaultdict(list)
    ready_error, ready_errors, covered, ready_covered = np.nan, [], [], []
    inputs = with_faults(take, sightings, faults, rng)
    for time, centres, arguments in zip(take.times, take.centres, inputs, strict=True):
        fruits, last_error = tracker.update(*arguments), np.inf
        ready_errors += [np.linalg.norm(centres - each.position, axis=1).min() for each in fruits if each.ready]
        for truth, fruit in _pairs(fruits, centres, take.diameters, take.move.at(time)[:3, 3], ids).items():
            miss = fruit.position - centres[truth]
            covered.append(miss @ np.linalg.solve(fruit.covariance[:3, :3], miss) < IN_95)
            ready_covered += covered[-1:] * fruit.ready
            ids[truth].append(fruit.id)
            if truth == take.target:
                last_error = float(np.linalg.norm(miss))
                ready_error = last_error if fruit.ready and np.isnan(ready_error) else ready_error
    switches = sum(before != after for each in ids.values() for before, after in pairwise(each))
    offset, _ = tracker.stamp_offset
    return Outcome(last_error, ready_error, ready_errors, covered, ready_covered, len(ids), switches, offset)


def _pairs(
    fruits: list[Fruit], centres: np.ndarray, diameters: np.ndarray, eye: np.ndarray, ids: dict[int, list]
) -> dict[int, Fruit]:
    """The report of each true fruit: one within its outline and about its range. As in CLEAR MOT, its last id leads."""
    ways = centres - eye
    ranges, ranked = np.linalg.norm(ways, axis=1), []
    for fruit in fruits:
        way = fruit.position - eye
        aside = angles_between(ways, way[None]) * ranges / (diameters / 2)
        gaps = np.hypot(aside, np.log(np.linalg.norm(way) / ranges) / _ANY_SIZE)
        ranked += [(ids.get(n, [])[-1:] != [fruit.id], gap, n, fruit) for n, gap in enumerate(gaps) if gap < 1]
    pairs: dict[int, Fruit] = {}
    for *_, truth, fruit in sorted(ranked, key=lambda each: each[:2]):
        if truth not in pairs and fruit not in pairs.values():
            pairs[truth] = fruit
    return pairs


def summary(outcomes: list[Outcome]) -> dict[str, float]:
    last, first, every, covered, ready_covered, passes, switches, offsets = zip(*outcomes, strict=True)
    ready, reports = np.array(first)[~np.isnan(first)], np.concatenate(every)
    return {
        "takes": len(outcomes),
        "target reported": _share(np.isfinite(last)),
        "median error mm": 1e3 * float(np.median(last)),
        "became ready": len(ready) / len(outcomes),
        "then within 15 mm": _share(ready <= GRIPPER),
        "ready reports": len(reports),
        "over 15 mm": _share(reports > GRIPPER),
        "in95": _share(np.concatenate(covered)),
        "in95 when ready": _share(np.concatenate(ready_covered)),
        "switches per 100": 100 * sum(switches) / max(sum(passes), 1),
        "offset ms": 1e3 * float(np.median(offsets)),
    }


def _share(flags: np.ndarray) -> float:
    return float(flags.mean()) if len(flags) else np.nan
