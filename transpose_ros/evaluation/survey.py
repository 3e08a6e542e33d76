"""Runs a model over labelled images, and gives every measure that their labels allow."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from transpose_ros.datasets.faults import OnFault
from transpose_ros.datasets.labelled import Labelled
from transpose_ros.evaluation.depth import depth_errors
from transpose_ros.evaluation.detection import LOWEST_SCORE, Detections, detection_figures
from transpose_ros.evaluation.poses import PoseErrors, pose_errors, pose_figures
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.refinement import Translation
from transpose_ros.perception.runtime import Runtime

Tables = dict[str, dict[str, dict]]  # by title, column and measure
_COMPARED = "error", "add_any_roll", "add_s"


class Outcome(NamedTuple):
    """Of one image."""

    given: Detections  # at the threshold
    ranked: Detections  # down to the lowest score
    poses: list[PoseErrors]
    depth: dict[str, dict[str, float]]


@dataclass
class Survey:
    threshold: float
    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def exhaustive(self) -> list[Outcome]:
        """Those in which a detection without a label is wrong."""
        return [each for each in self.outcomes if each.given.image.complete]

    @property
    def poses(self) -> list[PoseErrors]:
        return [pose for each in self.outcomes for pose in each.poses]

    def tables(self) -> Tables:
        poses = self.poses
        classes = {"all": poses} | {
            name: [each for each in poses if each.name == name] for name in sorted({each.name for each in poses})
        }
        fooled = [bool(len(each.given.seen.scores)) for each in self.outcomes if each.given.image.empty]
        images = {"images": len(self.outcomes), "threshold": self.threshold, "without fruit": len(fooled)}
        tables = {
            "images": {"all": images | ({"of those with a pose": float(np.mean(fooled))} if fooled else {})},
            "detection": detection_figures(
                *([getattr(each, kind) for each in self.exhaustive] for kind in ("ranked", "given"))
            ),
            "pose": {name: pose_figures([each.typical for each in group]) for name, group in classes.items()},
            "pose, sizes given": {
                name: pose_figures([each.sized for each in group]) for name, group in classes.items()
            },
            "position from": {rule.value: _compared(poses, rule) for rule in Translation},
            "depth": self._depth(),
        }
        filled = {title: {name: column for name, column in table.items() if column} for title, table in tables.items()}
        return {title: table for title, table in filled.items() if table}

    def _depth(self) -> dict[str, dict]:
        """Means over the images."""
        parts: dict[str, list[dict[str, float]]] = {}
        for outcome in self.outcomes:
            for name, measures in outcome.depth.items():
                parts.setdefault(name, []).append(measures)
        return {
            name: {"images": len(rows)} | {key: float(np.mean([row[key] for row in rows])) for key in rows[0]}
            for name, rows in parts.items()
        }


def survey(estimator: PoseEstimator, images: Iterable[Labelled], on_fault: OnFault) -> Survey:
    """An image that cannot be used is passed to `on_fault`, and left out."""
    result = Survey(estimator.min_score)
    for image in images:
        try:
            result.outcomes.append(_outcome(estimator, image))
        except InputError as error:
            on_fault(error if str(image.path) in str(error) else InputError(f"{image.path}: {error}"))
    return result


def _outcome(estimator: PoseEstimator, image: Labelled) -> Outcome:
    """The threshold decides which fruit get a second look, so each threshold takes its own, after a shared first."""
    rgb = image.rgb()
    camera, true_depth = image.camera(rgb), image.depth(rgb)
    estimator = copy(estimator)
    estimator.runtime = _RunOnce(estimator.runtime)  # type: ignore[assignment]
    seen, depth = estimator.look(rgb, camera)
    estimator.min_score = min(LOWEST_SCORE, estimator.min_score)
    return Outcome(
        Detections(image, seen),
        Detections(image, estimator.look(rgb, camera)[0] if image.complete else seen),
        list(pose_errors(image, seen, depth, true_depth, estimator.manifest)),
        depth_errors(image, rgb, true_depth, depth) if image.depth_file else {},
    )


class _RunOnce:
    """Stands in for a graph while it is given one image."""

    def __init__(self, runtime: Runtime) -> None:
        self.shape, self._runtime, self._outputs = runtime.shape, runtime, None

    def run(self, *inputs: np.ndarray) -> Any:
        self._outputs = self._outputs or self._runtime.run(*inputs)
        return self._outputs


def _compared(poses: list[PoseErrors], rule: Translation) -> dict[str, float]:
    typical, sized = (pose_figures([each.by_rule[rule][which] for each in poses]) for which in (0, 1))
    return {
        f"{name}{suffix}": figures[name]
        for suffix, figures in (("", typical), (", sizes given", sized))
        for name in _COMPARED
        if name in figures
    }
