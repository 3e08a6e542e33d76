"""The table of tracks: who they are, how they should look next, and which of them the camera carries."""

import itertools
from collections.abc import Iterator, Sequence

import numpy as np

from transpose_ros.perception.colours import COLOURS
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.geometry import EYE, dots, norms, outers
from transpose_ros.perception.tracking.axes import AXIS
from transpose_ros.perception.tracking.beliefs import CREEP
from transpose_ros.perception.tracking.matching import Expected
from transpose_ros.perception.tracking.readiness import CONFIRMED, FRESH
from transpose_ros.perception.tracking.timing import OFFSETS, Poses
from transpose_ros.perception.tracking.views import Views

CAPACITY = 2048
_UNPOSED, _BRIEF, _KEPT, _KEPT_SKIPPED = 1.0, 5.0, 30.0, 600.0  # seconds for which an unseen track keeps its id
_MOST_DRIFT = 0.02  # metres
_UNKNOWN_MOTION = 0.3  # diameters between two images, where no pose tells how the camera moved
_NOTICEABLE = np.array([0.15, 0.06])  # a change of view, across and along the ray
_STALE_HANDICAP, _NEW_HANDICAP = 4.0, 5.0
_COLOUR_MEMORY = 10  # sightings

TRACK = np.dtype(
    [
        ("id", int),  # 0 in a free row
        ("label", "U64"),
        ("votes", float),  # the label's lead over all others
        ("typical", float),  # the class's diameter
        ("bent", bool),  # whether the class is
        ("likely", float),  # the crop's
        ("sightings", int),
        ("seen", float),  # when
        ("reach", float, 3),  # the last view
        ("pace", float, 3),  # its change in a second
        ("shape", float, 3),  # its extents in diameters
        ("whole", bool),
        ("visible", float),
        ("colours", float, len(COLOURS)),
        ("sure", bool),
        ("contested", bool),  # whether its newest view may be a neighbour's
        ("focal_spread", float),  # that its belief began with
        ("turn", float, (3, 3)),  # the camera at the last view
        ("axis", AXIS),
        ("viewpoint", float, 3),
        ("held", float, 3),  # the view, when it last changed noticeably
        ("held_turn", float, (3, 3)),
        ("held_viewpoint", float, 3),
        ("carried", bool),
        ("skipped", bool),
        ("grounded", bool),  # whether its belief has had a whole view
        ("evidence", int),  # the views that its belief has had
        ("misfit", float),  # the square of how far it strays, over what is expected
        ("jolt", float),  # the same for its newest view alone
        ("placed", float),  # when the fields below were set
        ("position", float, 3),
        ("diameter", float),
        ("covariance", float, (4, 4)),  # as in `Estimates`
        ("measured", float, (4, 4)),
        ("offsets", float, (4, len(OFFSETS))),
        ("settled", float, (4, 4)),
    ],
    align=True,
)


class Tracks:
    """Rows keep their place in `table`, so that other arrays can share their indices."""

    def __init__(self, ids: Iterator[int]) -> None:
        self.table = np.zeros(CAPACITY, TRACK)
        self.fruits: dict[int, Fruit] = {}  # as last seen, by row; in the table they would make it slow to copy
        self.live = np.empty(0, int)
        self._ids = ids

    def forget(self, time: float, posed: bool) -> None:
        table, live = self.table, self.live
        seen = table["seen"][live]
        if time - seen.min(initial=time) <= _UNPOSED:
            return
        kept = np.where(table["sightings"][live] >= CONFIRMED, _KEPT, _BRIEF)
        kept = np.where(posed, np.where(table["skipped"][live], _KEPT_SKIPPED, kept), _UNPOSED)
        # A slow camera must still find what its last image showed.
        self._free(live[(time - seen > kept) & ((seen < seen.max(initial=0)) | (time - seen > _KEPT_SKIPPED))])

    def open(self, count: int, spared: np.ndarray) -> np.ndarray:
        """Rows for new tracks. In a full table they replace those that were seen longest ago."""
        if (excess := len(self.live) + count - CAPACITY) > 0:
            others = np.setdiff1d(self.live, spared)
            self._free(others[self.table["seen"][others].argsort()[:excess]])
        rows = np.flatnonzero(self.table["id"] == 0)[:count]
        self.table["id"][rows] = list(itertools.islice(self._ids, count))
        self.live = np.r_[self.live, rows]
        return rows

    def store(self, rows: np.ndarray, tracks: np.ndarray, fruits: Sequence[Fruit]) -> None:
        self.table.put(rows, tracks)
        self.fruits.update(zip(rows.tolist(), fruits, strict=True))

    def _free(self, rows: np.ndarray) -> None:
        if len(rows):
            self.table[rows] = np.zeros((), TRACK)
            for row in rows.tolist():
                del self.fruits[row]
            self.live = np.setdiff1d(self.live, rows)


def expected(tracks: np.ndarray, poses: Poses | None, time: float) -> Expected:
    unseen = time - tracks["seen"]
    step = tracks["pace"] * np.minimum(unseen, FRESH)[:, None]
    reach = tracks["reach"] + step
    covariances = _UNKNOWN_MOTION**2 * EYE + outers(step) / 4
    if poses is not None:
        carried, (still, still_covariances) = tracks["carried"][:, None], _if_still(tracks, poses, unseen)
        reach, covariances = (
            np.where(carried, reach, still),
            np.where(carried[..., None], covariances, still_covariances),
        )
    handicaps = np.maximum(_STALE_HANDICAP * (unseen > 2 * FRESH), _NEW_HANDICAP * (tracks["sightings"] < CONFIRMED))
    return Expected(reach, covariances, handicaps)


def _if_still(tracks: np.ndarray, poses: Poses, unseen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The reach and its covariance. In steady motion a wrong offset moves fruit and camera alike, and so cancels."""
    offsets, diameters = tracks["offsets"], tracks["diameter"][:, None, None]
    ways = (tracks["position"][..., None] + offsets[:, :3] - poses.places.T) * ((1 - offsets[:, 3:]) / diameters)
    guesses = (ways.transpose(2, 0, 1) @ poses.rotations).transpose(1, 2, 0)
    reach = guesses @ poses.weights
    apart = guesses - reach[..., None]
    slopes = np.concatenate([poses.rotation.T / diameters, -reach[..., None]], axis=2)
    drift = np.minimum(2 * CREEP * unseen, _MOST_DRIFT)[:, None, None] / diameters
    covariances = slopes @ tracks["settled"] @ slopes.swapaxes(1, 2) + drift**2 * EYE
    return reach, covariances + apart * poses.weights @ apart.swapaxes(1, 2)


def record(tracks: np.ndarray, fruits: Sequence[Fruit], views: Views, sure: np.ndarray, time: float) -> None:
    """Note one sighting of each track, in place."""
    first = tracks["sightings"] == 0
    labels, scores = np.array([fruit.label for fruit in fruits]), views.scores
    votes = tracks["votes"] * 0.95 + np.where(labels == tracks["label"], scores, -scores)
    tracks["label"], tracks["votes"] = np.where((votes < 0) | first, labels, tracks["label"]), np.abs(votes)
    agreed = labels == tracks["label"]
    tracks["bent"] = np.where(agreed, np.isfinite(views.doubts[:, 2]), tracks["bent"])
    # With depth, a fruit's diameter is its own and not its class's.
    typical = first | (agreed & np.isnan(views.ranges))
    tracks["typical"] = np.where(typical, views.diameters, tracks["typical"])

    pace = (views.reach - tracks["reach"]) / np.maximum(time - tracks["seen"], 1e-3)[:, None]
    tracks["pace"] = ~first[:, None] * (tracks["pace"] + pace) / 2
    tracks["visible"] = np.where(first, views.visible, (tracks["visible"] + views.visible) / 2)
    averaged = np.minimum(tracks["sightings"] + 1, _COLOUR_MEMORY)
    tracks["colours"] += (views.colours - tracks["colours"]) / averaged[:, None]
    tracks["shape"], tracks["reach"], tracks["whole"], tracks["sure"] = views.shapes, views.reach, views.whole, sure
    tracks["seen"] = time
    tracks["sightings"] += 1


def note_camera(tracks: np.ndarray, poses: Poses) -> np.ndarray:
    """Mark, in place, the fruit whose view stays the same though the camera's motion should have changed it.

    Returns how far in metres each has come since its view last changed.
    """
    tracks["turn"], tracks["viewpoint"] = poses.rotation, poses.place
    changed = (tracks["sightings"] == 1) | (_change(tracks["reach"], tracks["held"]) > 1)
    for held, now in (("held", "reach"), ("held_turn", "turn"), ("held_viewpoint", "viewpoint")):
        np.copyto(tracks[held].T, tracks[now].T, where=changed)
    diameters = tracks["diameter"].clip(0.6 * tracks["typical"], 1.6 * tracks["typical"])[:, None]
    points = poses.place + tracks["reach"] @ poses.rotation.T * diameters
    then = ((points - tracks["held_viewpoint"])[:, None] @ tracks["held_turn"])[:, 0] / diameters
    tracks["carried"] = _change(tracks["reach"], then) > 3
    return norms((then - tracks["reach"]) * diameters)


def _change(reach: np.ndarray, other: np.ndarray) -> np.ndarray:
    squares, step = dots(reach, reach), other - reach
    along = dots(step, reach) / squares
    across = np.sqrt(np.maximum(dots(step, step) - along**2 * squares, 0))
    return np.hypot(across / _NOTICEABLE[0], along / _NOTICEABLE[1])
