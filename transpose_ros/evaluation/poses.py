"""The paper's measures, and the covariance's coverage, on renders."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from transpose_ros.evaluation.detection import is_large, match
from transpose_ros.evaluation.stems import IN_95, an_end_shows, in_95
from transpose_ros.perception.boxes import sides
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.geometry import angles_between, turns_between
from transpose_ros.perception.placement import place
from transpose_ros.perception.refinement import DepthMap, Translation
from transpose_ros.perception.sightings import Sightings
from transpose_ros.perception.species import SPECIES
from transpose_ros.scenes.shapes import typical_points
from transpose_ros.training.renders import LEAST_VISIBLE, Render

_NEAR = 48  # pixels across: an apple at a metre, through a usual lens
_AUC_LIMIT = 0.1  # metres
_model_points = cache(lambda label: typical_points(SPECIES[label].name, 500))


def add(true_points: np.ndarray, points: np.ndarray) -> float:
    return float(np.linalg.norm(points - true_points, axis=1).mean())


def add_s(true_points: np.ndarray, points: np.ndarray) -> float:
    return float(KDTree(points).query(true_points)[0].mean())


def auc(errors: list[float], count: int) -> float:
    """The area under accuracy against threshold, in percent. Of `count` fruit, those without an error were missed."""
    return float(100 * np.maximum(1 - np.array(errors) / _AUC_LIMIT, 0).sum() / count)


def counted(render: Render) -> np.ndarray:
    return (render.visible >= LEAST_VISIBLE) & is_large(render.boxes)


def found_fruit(render: Render, seen: Sightings) -> tuple[Sightings, np.ndarray]:
    """The sightings that found a fruit that counts, and the index of each one's truth."""
    found = match(seen, render.labels, render.boxes)
    hits = np.flatnonzero(np.isin(found, np.flatnonzero(counted(render))))
    return seen.select(hits), found[hits]


def measure(estimator: PoseEstimator, renders: Iterable[Render]) -> dict:
    """Figures for the whole set, and under "translation" those of each way to get a position."""
    values: dict[str, list[float]] = defaultdict(list)
    by_rule: dict[Translation, dict[str, list[float]]] = {rule: defaultdict(list) for rule in Translation}
    frames = total = 0
    for render in renders:
        rgb, true_depth = render.rgb(), render.depth()
        camera = render.camera(rgb)
        seen, depth = estimator.look(rgb, camera)
        seen, truths = found_fruit(render, seen)
        frames, total = frames + 1, total + int(counted(render).sum())
        for name, error in _depth_errors(render, true_depth, depth):
            values[name].append(error)
        for index, truth in enumerate(truths):
            shows = an_end_shows(render, truth, camera, true_depth)
            for rule, errors in by_rule.items():
                for fruit in place(seen.select(np.array([index])), depth, estimator.manifest, rule=rule):
                    for name, error in _pose_errors(fruit, render, truth).items():
                        errors[name].append(error)
                    errors["shown_stem"] += errors["stem"][-1:] * shows
                    errors["near_stem"] += errors["stem"][-1:] * (
                        shows and bool(sides(render.boxes)[truth].max() >= _NEAR)
                    )

    def middle(errors: list[float], average: Callable = np.median) -> float | None:
        return float(average(errors)) if errors else None

    fused, count = by_rule[Translation.FUSED], max(total, 1)
    return {
        "frames": frames,
        "fruit": total,
        "found": len(fused["error"]) / count,
        "in95": middle(fused["in95"], np.mean),
        "orientation_in95": middle(fused["orientation_in95"], np.mean),
        "stem_degrees": middle(fused["stem"]),
        "fruit_with_an_end_shown": len(fused["shown_stem"]),
        "their_stem_degrees": middle(fused["shown_stem"]),
        "of_those_near": len(fused["near_stem"]),
        "near_stem_degrees": middle(fused["near_stem"]),
        **{name: middle(errors, np.mean) for name, errors in values.items()},
        "translation": {
            rule.value: {
                **{name: auc(errors[name], count) for name in ("add", "add_any_roll", "add_s", "add_s_size_given")},
                **{name: middle(errors[name]) for name in ("error", "error_size_given")},
            }
            for rule, errors in by_rule.items()
        },
    }


def _pose_errors(fruit: Fruit, render: Render, truth: int) -> dict[str, float]:
    species, position, true_rotation = SPECIES[render.labels[truth]], render.positions[truth], render.rotations[truth]
    points = _model_points(render.labels[truth]) * render.extents[truth] / species.extents
    rotation = Rotation.from_quat(fruit.orientation).as_matrix()
    axis, true_axis = rotation[None, :, 2], true_rotation[None, :, 2]
    rolled = turns_between(true_axis, axis)[0] @ true_rotation if species.symmetric else rotation
    true_points, turned = points @ true_rotation.T + position, points @ rotation.T
    size_given = fruit.position * render.diameters[truth] / fruit.diameter
    miss = fruit.position - position
    return {
        "add": add(true_points, turned + fruit.position),
        "add_any_roll": add(true_points, points @ rolled.T + fruit.position),
        "add_s": add_s(true_points, turned + fruit.position),
        "add_s_size_given": add_s(true_points, turned + size_given),
        "error": float(np.linalg.norm(miss) / np.linalg.norm(position)),
        "error_size_given": float(np.linalg.norm(size_given - position) / np.linalg.norm(position)),
        "stem": float(np.degrees(angles_between(axis, true_axis)[0])),
        "in95": float(miss @ np.linalg.solve(fruit.covariance[:3, :3], miss) <= IN_95),
        "orientation_in95": float(in_95(fruit, true_rotation, species.symmetric)),
    }


def _depth_errors(render: Render, truth: np.ndarray, depth: DepthMap) -> Iterator[tuple[str, float]]:
    """One frame's mean of |error| / true depth, over every pixel of known depth and over those on fruit."""
    on_fruit = np.zeros(truth.shape, bool)
    for fruit in range(len(render.labels)):
        on_fruit |= render.mask(fruit)
    rows, columns = np.mgrid[: truth.shape[0] : 2, : truth.shape[1] : 2]
    errors = np.abs(depth.at(np.dstack([columns, rows]) + 0.5)[0] / truth[rows, columns] - 1)
    for name, chosen in (("depth_abs_rel", errors), ("depth_abs_rel_on_fruit", errors[on_fruit[rows, columns]])):
        if np.isfinite(chosen).any():
            yield name, float(np.nanmean(chosen))
