"""Tracks as the fruit that users get."""

import numpy as np

from transpose_ros.perception.colours import COLOURS
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.geometry import EYE, norms, quaternions
from transpose_ros.perception.tracking.beliefs import CREEP, sway_variance, turn_variance
from transpose_ros.perception.tracking.crop import MEASURED
from transpose_ros.perception.tracking.matching import nearest
from transpose_ros.perception.tracking.readiness import CONFIRMED, FRESH, holdups
from transpose_ros.perception.tracking.settings import Settings
from transpose_ros.perception.tracking.timing import Poses

# How far, in diameters on each axis, a fruit's centre lies from where all of its outlines suggest. A bent fruit's lies
# off its middle by an amount that depends on its own curve, so every view errs the same way. Measured on renders.
_LOPSIDED, _LOPSIDED_IF_BENT = 0.02, 0.1
_REMEMBERED = 10.0  # seconds for which a fruit out of view is still reported
_PLAIN_VIEW = 0.3  # radians from the optical axis; every usual lens shows what lies within
_MOVED = 0.02  # metres or radians


def remembered(tracks: np.ndarray, poses: Poses, time: float) -> np.ndarray:
    """Which tracks to report: those seen now, and well-placed ones that a missed image or the camera's move explains.

    A fruit that vanishes from plain view has been taken or hidden, and an arm should not go there.
    """
    unseen = time - tracks["seen"]
    if not unseen.any():
        return unseen == 0
    ways = (tracks["position"] - poses.place) @ poses.rotation
    plain = np.hypot(ways[:, 0], ways[:, 1]) + tracks["diameter"] / 2 < np.tan(_PLAIN_VIEW) * ways[:, 2]
    moved = norms(tracks["viewpoint"] - poses.place) > _MOVED
    moved |= np.abs(tracks["turn"] - poses.rotation).max(axis=(1, 2)) > _MOVED
    explained = (unseen <= FRESH) | ((unseen < _REMEMBERED) & ~plain & (moved | ~tracks["whole"]))
    placed = (tracks["measured"][:, 3, 3] < (2 * MEASURED) ** 2) & (tracks["sightings"] >= CONFIRMED)
    kept = (unseen > 0) & explained & placed & ~tracks["carried"]
    if kept.any() and not unseen.all():  # but never as the double of a fruit that is seen in its place
        theirs, seen = tracks["position"][kept], tracks["position"][unseen == 0]
        kept[kept] = norms(theirs - seen[nearest(theirs, seen, 1)[:, 0]]) > tracks["diameter"][kept] / 2
    return kept | (unseen == 0)


def report(
    tracks: np.ndarray, sources: list[Fruit], poses: Poses | None, time: float, settings: Settings
) -> list[Fruit]:
    """Nearest to the camera first. `sources` are the fruit as they were last seen."""
    if not len(tracks):
        return []
    covariances = np.zeros((len(tracks), 6, 6))
    covariances[:, 3:, 3:] = tracks["axis"]["covariance"]
    orientations = quaternions(tracks["axis"]["rotation"])
    measured = tracks["measured"][:, :3, :3]
    if poses is None:
        covariances[:, :3, :3] = tracks["covariance"][:, :3, :3]
    else:
        lopsided = np.where(tracks["bent"], _LOPSIDED_IF_BENT, _LOPSIDED) * tracks["diameter"]
        variances = sway_variance(settings) + lopsided**2
        unforeseen = (variances + (CREEP * (time - tracks["placed"])) ** 2)[:, None, None] * EYE
        # A view that was too doubtful to learn from may yet be right.
        jolts = np.where(tracks["sure"], 0, tracks["jolt"])
        widening = np.max([tracks["misfit"], jolts], axis=0, initial=1)[:, None, None]
        measured = widening * (measured + unforeseen)
        covariances[:, :3, :3] = widening * (tracks["covariance"][:, :3, :3] + unforeseen)
        covariances[:, 3:, 3:] += turn_variance(settings) * EYE

    positions = tracks["position"].copy()
    columns = zip(
        sources,
        tracks["label"].tolist(),
        positions,
        orientations,
        covariances,
        tracks["diameter"].tolist(),
        tracks["shape"] * tracks["diameter"][:, None],
        tracks["id"].tolist(),
        holdups(tracks, measured, time, settings),
        (time - tracks["seen"]).tolist(),
        [dict(zip(COLOURS, shares, strict=True)) for shares in tracks["colours"].tolist()],
        strict=True,
    )
    fruits = [
        Fruit(label, seen.score, seen.box, at, turn, spread, diameter, size, seen.observation, n, not why, why, *rest)
        for seen, label, at, turn, spread, diameter, size, n, why, *rest in columns
    ]
    ranges = norms(positions - (0 if poses is None else poses.place))
    return [fruits[index] for index in ranges.argsort(kind="stable").tolist()]
