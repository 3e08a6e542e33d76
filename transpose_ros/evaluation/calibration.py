"""Fits a new model's threshold and scales, on data that it did not train on."""

from collections.abc import Callable, Iterator
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import chdtri, logit

from transpose_ros.datasets.labelled import Labelled
from transpose_ros.evaluation.detection import LEAST_IOU, Curve, Detections, curves, detect
from transpose_ros.evaluation.poses import found_fruit
from transpose_ros.perception.boxes import overlaps
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import MOST_CROPS, WORTH_A_LOOK, PoseEstimator
from transpose_ros.perception.geometry import angles_between
from transpose_ros.perception.model import LookScales, Manifest, SpreadScales
from transpose_ros.perception.second_look import can_be_cropped
from transpose_ros.perception.sightings import Sightings
from transpose_ros.perception.species import Species

_LOWEST_SCORE = 0.05
_COVERAGE = 0.95
_FEWEST_FRUIT = 20
_ROUNDS = 2  # the second look's scales also weigh it against the first


def calibrate_first_look(
    folder: Path, species: tuple[Species, ...], photos: list[Labelled], renders: list[Labelled]
) -> Manifest:
    """The manifest for the TransPose graph in `folder`. The photos are held-out ones."""
    manifest = Manifest(species)
    manifest.write(folder)
    if photos:
        curve = _photo_curve(PoseEstimator(folder, min_score=_LOWEST_SCORE), photos)
        _require(round(len(curve.scores) * curve.precision[-1]) if len(curve.scores) else 0, "held-out photos")
        manifest = replace(manifest, min_score=round(float(curve.scores[curve.best]), 3))
    if renders:
        errors = _errors_in_spreads(PoseEstimator(folder, min_score=manifest.min_score), renders)
        manifest = replace(manifest, spread_scales=SpreadScales(*_rescaled(manifest.spread_scales, errors[:, :3])))
    return manifest


def calibrate_second_look(folder: Path, manifest: Manifest, renders: list[Labelled]) -> Manifest:
    """The same with the scales of the FusionNet graph's spreads."""
    scales = LookScales()
    for _ in range(_ROUNDS if renders else 0):
        errors = _errors_in_spreads(_looking_twice(folder, manifest, scales), renders)
        (stem,) = _fitted(lambda factor, odds=errors[:, 4]: factor * odds, [1.0], (0.1, 4))  # type: ignore[misc]
        centre, size, axis = _rescaled(scales, errors[:, [0, 1, 3]])
        scales = LookScales(centre, size, axis, round(scales.stem * stem, 3))
    return replace(manifest, second_look=scales)


def weigh_classes(folder: Path, manifest: Manifest, photos: list[Labelled]) -> Manifest:
    """The same with how much FusionNet's class counts beside TransPose's."""
    assert manifest.second_look
    second = _looking_twice(folder, manifest, replace(manifest.second_look, class_weight=1, class_bias=0))
    first = PoseEstimator(folder, min_score=WORTH_A_LOOK * manifest.min_score, crops=0)
    log_odds, evidence, signs = np.concatenate(list(_verdicts(first, second, photos))).T
    # Fruit with and without a second look share one threshold, so their scores must mean the same.
    slope, level = _fitted(lambda a, b: signs * (a * log_odds + b), [1.0, 0.0], (0.2, 5), (-9, 9))
    weight, bias = _fitted(
        lambda a, b: signs * (slope * (log_odds + a * evidence + b) + level), [0.3, 0.0], (0, 2), (-5, 5)
    )
    scales = replace(manifest.second_look, class_weight=round(weight, 3), class_bias=round(bias, 3))
    return replace(manifest, second_look=scales)


def held_out_figures(folder: Path, photos: list[Labelled]) -> dict[str, float]:
    if not photos:
        return {}
    estimator = PoseEstimator(folder, min_score=_LOWEST_SCORE)
    curve = _photo_curve(estimator, photos)
    given = curve.scores >= estimator.manifest.min_score
    return {
        "Held-out photos": len(photos),
        "Their AP50, all classes together": curve.average_precision,
        "Their precision at the threshold": curve.precision[given][-1:].sum(),
        "Their recall at the threshold": curve.recall[given][-1:].sum(),
    }


def _looking_twice(folder: Path, manifest: Manifest, scales: LookScales) -> PoseEstimator:
    replace(manifest, second_look=scales).write(folder)
    return PoseEstimator(folder, crops=MOST_CROPS)


def _photo_curve(estimator: PoseEstimator, photos: list[Labelled]) -> Curve:
    return curves([detect(estimator, photo) for photo in photos])["all"]


def _errors_in_spreads(estimator: PoseEstimator, renders: list[Labelled]) -> np.ndarray:
    """For each fruit found (N, 5): the errors of its bearing, size, axis and line over their stated spreads, and the
    stated log odds of its stem's true end."""
    rows = []
    for render in renders:
        rgb = render.rgb()
        seen, truths = found_fruit(render, estimator.look(rgb, render.camera(rgb))[0])
        exact = np.isfinite(render.extents[truths]).all(axis=1)
        seen, truths = seen.select(exact), truths[exact]
        positions = render.positions[truths]
        sines = render.diameters[truths] / 2 / np.linalg.norm(positions, axis=1)
        turns = angles_between(seen.axes, render.rotations[truths, :, 2])
        errors = (
            angles_between(seen.bearings, positions) / seen.bearing_spreads,
            np.abs(np.log(np.sin(seen.half_angles) / sines)) / seen.half_angle_spreads,
            turns / seen.axis_spreads,
            np.minimum(turns, np.pi - turns) / seen.axis_spreads,
            np.sign(turns - np.pi / 2) * logit(np.where(seen.flips > 0, seen.flips, 0.5)),
        )
        rows.append(np.column_stack(errors))
    _require(sum(map(len, rows)), "renders")
    return np.concatenate(rows)


def _rescaled(scales: SpreadScales, errors: np.ndarray) -> list[float]:
    gaussian = np.sqrt(chdtri((2, 1, 2), 1 - _COVERAGE))  # that quantile, for errors with so many dimensions
    return (np.quantile(errors, _COVERAGE, axis=0) / gaussian * astuple(scales)[:3]).round(3).tolist()


def _verdicts(first: PoseEstimator, second: PoseEstimator, photos: list[Labelled]) -> Iterator[np.ndarray]:
    """For each photo's sightings (N, 3): the first look's log odds, the second's evidence, and 1 if right or -1."""
    assert second.second_look
    yield np.zeros((0, 3))
    for photo in photos:
        rgb = photo.rgb()
        camera = photo.camera(rgb)
        seen: Sightings = first.look(rgb, camera)[0]
        hits, counts = Detections(photo, seen).judged()
        if photo.fruits:  # beside the boxes there may be unboxed fruit, and a poor box is no wrong class
            on_fruit = overlaps(seen.boxes, photo.boxes) > LEAST_IOU
            counts &= hits | (on_fruit & (seen.labels[:, None] != photo.labels)).any(axis=1)
        if (counts := counts & can_be_cropped(seen)).any():
            seen = seen.select(counts)
            evidence = second.second_look.at(seen, rgb, camera).evidence[np.arange(len(seen.scores)), seen.labels]
            yield np.column_stack([logit(seen.scores.max(axis=1).clip(max=0.999)), evidence, 2 * hits[counts] - 1])


def _fitted(log_odds: Callable[..., np.ndarray], start: list[float], *bounds: tuple[float, float]) -> list[float]:
    """The arguments that make what happened likeliest, given a function for the log odds of each outcome."""
    return minimize(lambda values: np.logaddexp(0, -log_odds(*values)).sum(), start, bounds=bounds).x.tolist()


def _require(found: int, where: str) -> None:
    if found < _FEWEST_FRUIT:
        raise InputError(f"the model found {found} fruit in the {where}, and calibrating needs {_FEWEST_FRUIT}")
