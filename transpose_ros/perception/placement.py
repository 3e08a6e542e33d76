"""From sightings to fruit in metres, through each class's typical size or a depth image."""

import numpy as np

from transpose_ros.perception.colours import COLOURS, colour_shares
from transpose_ros.perception.fruit import Fruit, Observation
from transpose_ros.perception.geometry import dots, focal_slopes, outers, quaternions
from transpose_ros.perception.model import Manifest
from transpose_ros.perception.orientation import IMAGE_UP, ROUND, Stems, along_and_across, orientations, steady_sideways
from transpose_ros.perception.refinement import DepthMap, Ranges, Translation, measured_ranges, typical_ranges
from transpose_ros.perception.sightings import Sightings

_LOPSIDED = 0.04  # diameters: how far a real fruit's centre lies from where its outline suggests


def place(
    seen: Sightings,
    depth: DepthMap,
    manifest: Manifest,
    depth_image: np.ndarray | None = None,
    rule: Translation = Translation.FUSED,
    rgb: np.ndarray | None = None,
    oriented: bool = True,
) -> list[Fruit]:
    """The fruit in the optical frame, nearest first. `rgb` gives them their colours.

    Unless `oriented`, orientations and their covariances are NaN.
    """
    if not len(seen.scores):
        return []
    species = [manifest.species[label] for label in seen.labels]
    diameters = np.array([each.diameter for each in species])
    extents = np.array([each.extents for each in species])
    thickness, skins = extents.min(axis=1), depth.skins(seen.boxes)

    typical = typical_ranges(seen, depth, skins, diameters, thickness, manifest.spread_scales.size, rule)
    ranges = Ranges(typical.metres, np.hypot(typical.spreads, _size_spreads(seen, manifest)))
    measured = np.zeros(len(species), bool)
    if depth_image is not None:
        read = measured_ranges(seen, skins, depth_image, thickness, typical.metres)
        measured = ~np.isnan(read.metres)
        ranges = Ranges(*np.where(measured, read, ranges))
        diameters = np.where(measured, 2 * read.metres * np.sin(seen.half_angles), diameters)

    sound = np.isfinite(np.array(ranges)).all(axis=0) & (ranges.metres > 0)
    metres, diameters = np.where(sound, (ranges.metres, diameters), 1.0)
    turns, covariances = np.full((len(species), 4), np.nan), np.zeros((len(species), 6, 6))
    covariances[:, 3:, 3:] = np.nan
    if oriented:
        turns, covariances[:, 3:, 3:] = _orient(seen, np.array([each.symmetric for each in species]), extents)
    across = (metres * seen.bearing_spreads) ** 2 + (_LOPSIDED * diameters) ** 2
    covariances[:, :3, :3] = along_and_across(seen.bearings, (metres * ranges.spreads) ** 2, across)
    positions, sizes = seen.bearings * metres[:, None], diameters[:, None] * extents * seen.stretches
    if focal_spread := depth.camera.focal_spread:
        covariances[:, :3, :3] += outers(focal_spread * focal_slopes(positions, measured))
    colours = [[]] * len(species) if rgb is None else colour_shares(rgb, skins).tolist()
    scores, range_spreads = seen.scores.max(axis=1), metres * ranges.spreads

    def fruit(i: int) -> Fruit:
        observation = Observation(
            bearing=seen.bearings[i],
            bearing_spread=seen.bearing_spreads.item(i),
            half_angle=seen.half_angles.item(i),
            half_angle_spread=seen.half_angle_spreads.item(i),
            axis=seen.axes[i],
            axis_spread=seen.axis_spreads.item(i),
            visible=seen.visible.item(i),
            range=metres.item(i) if measured[i] else None,
            range_spread=range_spreads.item(i) if measured[i] else None,
            outline=seen.outlines.item(i),
            cut=seen.cut.item(i),
            axis_flip=seen.flips.item(i),
            bend=None if species[i].symmetric else seen.bends[i],
            bend_spread=None if species[i].symmetric else seen.bend_spreads.item(i),
            focal_spread=focal_spread,
        )
        return Fruit(
            label=species[i].name,
            score=scores.item(i),
            box=tuple(seen.boxes[i].tolist()),
            position=positions[i],
            orientation=turns[i],
            covariance=covariances[i],
            diameter=diameters.item(i),
            size=sizes[i],
            observation=observation,
            colours=dict(zip(COLOURS, colours[i], strict=False)),
        )

    return [fruit(i) for i in metres.argsort(kind="stable").tolist() if sound[i]]


def _orient(seen: Sightings, symmetric: np.ndarray, extents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Quaternions and their covariances."""
    stems = Stems(seen.axes, seen.axis_spreads, seen.flips)
    guessed = stems.hidden() & (extents.max(axis=1) < ROUND * extents.min(axis=1))
    steady = steady_sideways(seen.bearings, np.where(guessed[:, None], IMAGE_UP, seen.axes))
    sideways, roll_spreads = (
        np.where(symmetric[:, None], steady, seen.bends),
        np.where(symmetric, np.nan, seen.bend_spreads),
    )
    rotations, covariances = orientations(stems, guessed, IMAGE_UP, sideways, roll_spreads)
    return quaternions(rotations), covariances


def _size_spreads(seen: Sightings, manifest: Manifest) -> np.ndarray:
    """How far each log diameter may be from its class's, counting the chance that the class is another."""
    log_diameters = np.log([each.diameter for each in manifest.species])
    variances = (
        np.array([each.spread**2 for each in manifest.species])
        + (log_diameters - log_diameters[seen.labels, None]) ** 2
    )
    return np.sqrt(dots(variances, seen.scores) / seen.scores.sum(axis=1))
