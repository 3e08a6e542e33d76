"""Stable ids, positions from the camera's own motion, and whether a gripper can go."""

import itertools
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.rota import Rota
from transpose_ros.perception.tracking.axes import fuse
from transpose_ros.perception.tracking.crop import MEASURED, Crop
from transpose_ros.perception.tracking.estimates import Estimates, from_one_view
from transpose_ros.perception.tracking.matching import match
from transpose_ros.perception.tracking.moments import checked_moment
from transpose_ros.perception.tracking.readiness import CONFIRMED, oddly_sized
from transpose_ros.perception.tracking.reports import remembered, report
from transpose_ros.perception.tracking.settings import Settings
from transpose_ros.perception.tracking.timing import Poses
from transpose_ros.perception.tracking.tracks import CAPACITY, Tracks, expected, note_camera, record
from transpose_ros.perception.tracking.triangulation import Triangulation
from transpose_ros.perception.tracking.views import Views

MOST_FRUIT = CAPACITY // 2
_USUAL_INTERVAL = 1 / 30  # seconds between images whose stamps are equal
_LEAST_INTERVAL = 0.002
REWOUND = 0.5  # seconds; a stamp that goes back by less is out of order
_WORTH_A_TRACK = 0.4  # the visible share; a sliver is placed too badly to be known again
_LOST = 6.0  # the misfit at which a fruit is taken to have moved
_YOUNG = 6  # views
_TAKEN = 0.1  # metres that a fruit must be carried before it loses its place


class FruitTracker:
    """Follows fruit through the images of one camera. The keywords are the fields of `Settings`."""

    def __init__(self, **settings: Any) -> None:
        self.settings = Settings(**settings)
        self._ids = itertools.count(1)
        self.reset()

    def reset(self) -> None:
        """Forget the fruit, the stamps' offset and the learnt sizes. Ids are never used again."""
        self._tracks, self._triangulation, self._crop = Tracks(self._ids), Triangulation(), Crop()
        self.rota = Rota()  # for `PoseEstimator.estimate`
        self._likely: dict[str, float] = {}
        self._time, self._stamp, self._posed = 0.0, np.nan, False

    def skip(self, fruit_id: int) -> bool:
        """Never call this fruit ready again. Returns whether there is such a fruit."""
        table, live = self._tracks.table, self._tracks.live
        rows = live[table["id"][live] == fruit_id]
        table["skipped"][rows] = True
        return bool(len(rows))

    @property
    def stamp_offset(self) -> tuple[float, float]:
        """The seconds by which images are stamped later than they were taken, and the spread of that."""
        return self._triangulation.timing.offset

    @property
    def crop_diameters(self) -> dict[str, float]:
        """The mean diameter of each class for which one was stated or learnt."""
        return {**self.settings.diameters, **self._likely}

    def update(self, fruits: Sequence[Fruit], camera_pose: np.ndarray | None, stamp: float) -> list[Fruit]:
        """The fruit in the fixed frame, nearest to the camera first.

        Args:
            fruits: what `PoseEstimator.estimate` found in one image.
            camera_pose: 4x4, the optical frame in the fixed frame at `stamp`. None leaves fruit in the former.
            stamp: the image's, in seconds. One that goes back by half a second resets the tracker.
        """
        if not isinstance(fruits, Collection):
            raise InputError(f"the fruit must be a list, not {type(fruits).__name__}")
        if len(fruits) > MOST_FRUIT:
            raise InputError(f"the tracker takes at most {MOST_FRUIT} fruit an image, not {len(fruits)}")
        views = Views.of(fruits)
        poses = self._advance(*checked_moment(camera_pose, stamp))
        self._tracks.forget(self._time, self._posed)
        taken, rows, sure = self._identify(views, poses)
        if len(rows):
            self._learn(rows, list(itertools.compress(fruits, taken.tolist())), views.select(taken), sure, poses)
        return self._report(poses)

    def _advance(self, pose: np.ndarray | None, stamp: float) -> Poses | None:
        if pose is not None and self._posed and 0 < self._stamp - stamp < REWOUND:
            raise InputError("the image is out of order: its stamp is just before the last one's")
        if stamp <= self._stamp - REWOUND or self._posed != (pose is not None):
            self.reset()
        self._time += max(stamp - self._stamp, _LEAST_INTERVAL) if stamp > self._stamp else _USUAL_INTERVAL
        self._stamp, self._posed = stamp, pose is not None
        if pose is None:
            return None
        return self._triangulation.move(pose, self._time, self.settings)

    def _identify(self, views: Views, poses: Poses | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Which views have a track or deserve one, their rows, and whether each match is beyond doubt."""
        live = self._tracks.live
        found, sure, contested = match(views, expected(self._tracks.table.take(live), poses, self._time))
        taken = (found >= 0) | (sure & (views.visible >= _WORTH_A_TRACK)) | (poses is None)
        found, sure = found[taken], sure[taken]
        rows, new = np.empty_like(found), found < 0
        rows[~new] = live[found[~new]]
        if new.any():
            rows[new] = self._tracks.open(int(new.sum()), rows[~new])
        self._tracks.table["contested"][rows] = contested[taken]
        return taken, rows, sure

    def _learn(
        self, rows: np.ndarray, fruits: list[Fruit], views: Views, sure: np.ndarray, poses: Poses | None
    ) -> None:
        """From one view of each of these tracks: its place, then its orientation, then the crop's size."""
        tracks = self._tracks.table.take(rows)
        record(tracks, fruits, views, sure, self._time)
        priors = self._priors(tracks)
        if poses is None:
            self._place(tracks, slice(None), from_one_view(views, priors, self._sized(tracks)))
        else:
            self._triangulate(tracks, rows, views, priors, poses)
        loose = tracks["carried"] | ~tracks["sure"] | (poses is None)
        fuse(tracks["axis"], views, poses and poses.rotation, loose)
        self._learn_sizes(tracks)
        self._tracks.store(rows, tracks, fruits)

    def _report(self, poses: Poses | None) -> list[Fruit]:
        live, time = self._tracks.live, self._time
        tracks = self._tracks.table.take(live)
        shown = tracks["seen"] == time if poses is None else remembered(tracks, poses, time)
        sources = [self._tracks.fruits[row] for row in live[shown].tolist()]
        return report(tracks.compress(shown), sources, poses, time, self.settings)

    def _priors(self, tracks: np.ndarray) -> np.ndarray:
        """Each fruit's likely diameter and its spread (N, 2)."""
        kinds = list(zip(tracks["label"].tolist(), tracks["typical"].tolist(), strict=True))
        by_kind = {kind: self._crop.prior(*kind, self.settings.diameters) for kind in set(kinds)}
        self._likely |= {label: size for (label, _), (size, _) in by_kind.items() if self._crop.has_measured(label)}
        priors = np.array([by_kind[kind] for kind in kinds])
        tracks["likely"] = priors[:, 0]
        return priors

    def _sized(self, tracks: np.ndarray) -> np.ndarray:
        return (tracks["label"][:, None] == np.array(list(self.crop_diameters), str)).any(axis=1)

    def _triangulate(
        self, tracks: np.ndarray, rows: np.ndarray, views: Views, priors: np.ndarray, poses: Poses
    ) -> None:
        triangulation, moment = self._triangulation, (poses, self._time, self.settings)
        carried_for = note_camera(tracks, poses)
        sound = views.whole & tracks["sure"] & ~tracks["carried"]
        # Until its first sound view, and once it has moved, a fruit is where its newest view alone puts it.
        afresh = (
            ~tracks["grounded"] | (triangulation.misfits[rows] > _LOST) | (carried_for > _TAKEN) & tracks["carried"]
        )
        # A young belief has little to lose, and if a wild view has misled it, it would stay wrong.
        if (young := (tracks["evidence"] < _YOUNG) & ~tracks["contested"] & ~afresh).any():
            surprised = triangulation.surprises(rows[young], views.select(young), *moment) > _LOST
            afresh[young] = surprised & views.whole[young] | ~tracks["sure"][young]
        afresh |= ~tracks["sure"] & (tracks["sightings"] < CONFIRMED)  # or it might never be told from its neighbour
        afresh |= views.focal_spreads != tracks["focal_spread"]
        if afresh.any():
            triangulation.restart(rows[afresh], views.select(afresh), priors[afresh, 0], *moment)
            tracks["grounded"][afresh], tracks["focal_spread"] = sound[afresh], views.focal_spreads
        used = sound | afresh
        tracks["evidence"] = tracks["evidence"] * ~afresh + used
        estimates, tracks["jolt"] = triangulation.update(rows, views, used, priors, *moment)
        self._place(tracks, slice(None) if used.all() else used, estimates)
        tracks["misfit"] = np.maximum(triangulation.misfits[rows], triangulation.strains[rows])

    def _place(self, tracks: np.ndarray, which: np.ndarray | slice, estimates: Estimates) -> None:
        for name, values in zip(Estimates._fields, estimates, strict=True):
            tracks[name][which] = values
        tracks["placed"][which] = self._time

    def _learn_sizes(self, tracks: np.ndarray) -> None:
        plausible = ~oddly_sized(tracks)
        good = (tracks["measured"][:, 3, 3] < MEASURED**2) & (tracks["misfit"] < 1) & plausible & tracks["whole"]
        for each in zip(*(tracks[name][good].tolist() for name in ("label", "id", "diameter")), strict=True):
            self._crop.learn(*each)
