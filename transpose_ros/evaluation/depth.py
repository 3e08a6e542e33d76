"""The usual measures of a depth map, which TransPose's paper reports."""

import numpy as np

from transpose_ros.datasets.labelled import Labelled
from transpose_ros.perception.refinement import DEPTH_STRIDE, DepthMap

_FARTHEST = 80.0  # metres, as is usual on KITTI


def depth_measures(estimate: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    errors, log_errors = estimate - truth, np.log(estimate / truth)
    return {
        "abs_rel": float(np.mean(np.abs(errors) / truth)),
        "sq_rel": float(np.mean(errors**2 / truth)),
        "rmse": float(np.sqrt(np.mean(errors**2))),
        "rmse_log": float(np.sqrt(np.mean(log_errors**2))),
        "delta_1.25": float(np.mean(np.abs(log_errors) < np.log(1.25))),
    }


def depth_errors(image: Labelled, rgb: np.ndarray, truth: np.ndarray, depth: DepthMap) -> dict[str, dict[str, float]]:
    """One image's measures over all pixels of known depth, and over those on fruit."""
    known = truth <= _FARTHEST
    estimate, truth = _at_every_pixel(depth, *truth.shape)[known], truth[known]
    on_fruit, scales = np.zeros(len(truth), bool), np.full(len(truth), np.nan)
    for fruit, (label, diameter) in enumerate(zip(image.labels, image.diameters, strict=True)):
        mask = image.mask(fruit, rgb)[known]
        on_fruit[mask], scales[mask] = True, diameter / image.species[label].diameter
    parts = {
        "everywhere": (estimate, truth),
        "on fruit": (estimate[on_fruit], truth[on_fruit]),
        "on fruit, sizes given": ((estimate * scales)[scales > 0], truth[scales > 0]),
    }
    return {name: depth_measures(*pair) for name, pair in parts.items() if len(pair[0])}


def _at_every_pixel(depth: DepthMap, height: int, width: int) -> np.ndarray:
    """z in metres. Each cell is read once, and not once for each of its pixels."""
    middles = (np.indices(depth.channels.shape[:0:-1]).T + 0.5) * DEPTH_STRIDE / depth.zoom
    columns, rows = (
        ((np.arange(count) + 0.5) * zoom / DEPTH_STRIDE).astype(int)
        for count, zoom in zip((width, height), depth.zoom, strict=True)
    )
    return depth.at(middles)[0].take(rows, axis=0, mode="clip").take(columns, axis=1, mode="clip")
