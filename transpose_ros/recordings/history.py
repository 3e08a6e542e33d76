"""What is remembered of a run for its summary and plot. None of it grows with the recording's length."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.tracking.readiness import bounds
from transpose_ros.perception.tracking.tracker import REWOUND
from transpose_ros.recordings.frame import Fault, Frame

MAX_TRAILS = 500
MAX_SAMPLES = 256


class Series:
    """Rows at even steps, and the last one. The step doubles whenever there are too many."""

    def __init__(self) -> None:
        self.count, self._step = 0, 1
        self._rows: list[tuple[float, ...]] = []

    def add(self, *row: float) -> None:
        if self._rows and (self.count - 1) % self._step:
            self._rows.pop()  # it stayed only for being the last
        if len(self._rows) == MAX_SAMPLES:
            self._rows, self._step = self._rows[::2], 2 * self._step
        self._rows.append(row)
        self.count += 1

    @property
    def rows(self) -> np.ndarray:
        return np.array(self._rows)


class Tally:
    """How many images each kind of fault befell, with the first one's detail."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.details: dict[str, str] = {}

    def add(self, *faults: Fault) -> None:
        for kind, detail in faults:
            self.counts[kind] += 1
            self.details.setdefault(kind, detail)


@dataclass(eq=False)
class Trail:
    fruit: Fruit  # as last reported
    bound: float = 0.0  # its 95% radius then, in metres
    ready_at: float | None = None  # seconds after the first image used at which it first was
    series: Series = field(default_factory=Series)  # of x, y, z, seconds, bound


class History:
    def __init__(self) -> None:
        self.tracked, self.frame_id = 0, ""
        self.skipped, self.doubts = Tally(), Tally()
        self.camera_path = Series()  # of x, y, z; empty without a fixed frame
        self.trails: dict[int | None, Trail] = {}  # by id, in the order of their last reports
        self._seconds = self._stamp = 0.0

    def add(self, frame: Frame, fruits: list[Fruit]) -> None:
        step = frame.stamp - self._stamp if self.tracked else 0
        if step <= -REWOUND:
            self.doubts.add(Fault("the stamp went back, so tracking began afresh", f"by {-step:.3f} s"))
        self._seconds += max(step, 0)
        self.tracked, self._stamp, self.frame_id = self.tracked + 1, frame.stamp, frame.frame_id
        self.doubts.add(*frame.doubts)
        if frame.camera_pose is not None:
            self.camera_path.add(*frame.camera_pose[:3, 3])
        covariances = np.reshape([fruit.covariance[:3, :3] for fruit in fruits], (-1, 3, 3))
        for fruit, bound in zip(fruits, bounds(covariances), strict=True):
            self.trails[fruit.id] = trail = self.trails.pop(fruit.id, None) or Trail(fruit)
            trail.fruit, trail.bound = fruit, bound
            trail.series.add(*fruit.position, self._seconds, bound)
            if fruit.ready and trail.ready_at is None:
                trail.ready_at = self._seconds
        while len(self.trails) > MAX_TRAILS:
            del self.trails[next(iter(self.trails))]

    def foremost(self, count: int) -> list[Trail]:
        """Those that turned ready and then those followed longest, in the order of their ids."""
        ranked = sorted(self.trails.values(), key=lambda trail: (trail.ready_at is None, -trail.series.count))
        return sorted(ranked[:count], key=lambda trail: trail.fruit.id or 0)
