"""Fits a new model's threshold and spread scales, on data that it did not train on."""

from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
from scipy.stats import chi

from transpose_ros.evaluation.detection import photo_curve
from transpose_ros.evaluation.poses import found_fruit
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.geometry import angles_between
from transpose_ros.perception.model import Manifest, SpreadScales
from transpose_ros.training.photos import Photo
from transpose_ros.training.renders import Render

_LOWEST_SCORE = 0.05
_COVERAGE = 0.95
_FEWEST_FRUIT = 20


def calibrate(folder: Path, photos: list[Photo], renders: list[Render]) -> dict[str, float]:
    """Write the manifest for the graph in `folder`, and return the figures met on the way."""
    manifest = Manifest()
    figures: dict[str, float] = {}
    manifest.write(folder)
    if photos:
        held_out = [photo for photo in photos if photo.held_out]
        curve = photo_curve(PoseEstimator(folder, min_score=_LOWEST_SCORE), held_out)
        _require(round(len(curve.scores) * curve.precision[-1]) if len(curve.scores) else 0, "held-out photos")
        manifest = replace(manifest, min_score=round(float(curve.scores[curve.best]), 3))
        figures |= {
            "Held-out photos": len(held_out),
            "Their AP50, all classes together": curve.average_precision,
            "Their precision at the threshold": curve.precision[curve.best],
            "Their recall at the threshold": curve.recall[curve.best],
        }
    if renders:
        errors = _errors_in_spreads(PoseEstimator(folder, min_score=manifest.min_score), renders)
        _require(len(errors), "renders")
        scales = (
            np.quantile(errors, _COVERAGE, axis=0) / chi.ppf(_COVERAGE, (2, 1, 2)) * astuple(manifest.spread_scales)
        )
        manifest = replace(manifest, spread_scales=SpreadScales(*scales.round(3).tolist()))
        figures["Rendered fruit that set the spreads"] = len(errors)
    manifest.write(folder)
    return figures


def _errors_in_spreads(estimator: PoseEstimator, renders: list[Render]) -> np.ndarray:
    """For each fruit found (N, 3): the errors of its bearing, size and axis, over the spreads that were stated."""
    rows = []
    for render in renders:
        rgb = render.rgb()
        seen, truths = found_fruit(render, estimator.look(rgb, render.camera(rgb))[0])
        positions = render.positions[truths]
        sines = render.diameters[truths] / 2 / np.linalg.norm(positions, axis=1)
        errors = (
            angles_between(seen.bearings, positions) / seen.bearing_spreads,
            np.abs(np.log(np.sin(seen.half_angles) / sines)) / seen.half_angle_spreads,
            angles_between(seen.axes, render.rotations[truths, :, 2]) / seen.axis_spreads,
        )
        rows.append(np.column_stack(errors))
    return np.concatenate(rows)


def _require(found: int, where: str) -> None:
    if found < _FEWEST_FRUIT:
        raise InputError(f"the model found {found} fruit in the {where}, and calibrating needs {_FEWEST_FRUIT}")
