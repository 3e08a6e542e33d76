"""How far each pose is from its truth, by both papers' measures and by ours."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from transpose_ros.datasets.labelled import LEAST_VISIBLE, Labelled
from transpose_ros.evaluation.detection import is_large, match
from transpose_ros.evaluation.stems import IN_95, an_end_shows, in_95
from transpose_ros.perception.boxes import sides
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.geometry import angles_between, turns_between
from transpose_ros.perception.model import Manifest
from transpose_ros.perception.placement import place
from transpose_ros.perception.refinement import DepthMap, Translation
from transpose_ros.perception.sightings import Sightings
from transpose_ros.scenes.shapes import typical_points

AUC_LIMIT = 0.1  # metres
_NEAR = 48  # pixels across: an apple at a metre, through a usual lens
_SHARES, _STEPS, _PIXELS = (0.02, 0.05, 0.1), (2, 5, 10), 5
_PASSES = [*(f"ADD(-S) {share}d" for share in _SHARES), f"2D {_PIXELS} px", *(f"{n} deg {n} cm" for n in _STEPS)]
_DISTANCES = "add", "add_any_roll", "add_s"

Errors = dict[str, float]  # without those that the truth cannot give


class PoseErrors(NamedTuple):
    """Of one labelled fruit."""

    name: str
    by_rule: dict[Translation, tuple[Errors, Errors]]

    @property
    def typical(self) -> Errors:
        """As published."""
        return self.by_rule[Translation.FUSED][0]

    @property
    def sized(self) -> Errors:
        """Moved along its ray to where its true diameter puts it."""
        return self.by_rule[Translation.FUSED][1]


def add(true_points: np.ndarray, points: np.ndarray) -> float:
    return float(np.linalg.norm(points - true_points, axis=1).mean())


def add_s(true_points: np.ndarray, points: np.ndarray) -> float:
    return float(KDTree(points).query(true_points)[0].mean())


def auc(errors: Sequence[float]) -> float:
    """The area under accuracy against threshold, in percent. A missed fruit has an infinite error."""
    return float(100 * np.maximum(1 - np.array(errors) / AUC_LIMIT, 0).mean())


def passes(in_diameters: float, pixels: float, degrees: float, metres: float) -> dict[str, bool]:
    """FusionNet's tests, from ADD(-S), the mean error of reprojection, and the errors of rotation and position."""
    tests = [*(in_diameters < share for share in _SHARES), pixels < _PIXELS]
    return dict(zip(_PASSES, map(bool, [*tests, *(max(degrees, 100 * metres) < n for n in _STEPS)]), strict=True))


def degrees_between(rotation: np.ndarray, other: np.ndarray) -> float:
    return float(np.degrees(2 * np.arcsin(min(np.linalg.norm(rotation - other) / np.sqrt(8), 1))))


def reprojection(true_points: np.ndarray, points: np.ndarray, matrix: np.ndarray) -> float:
    return add(*((each / each[:, 2:].clip(1e-9)) @ matrix.T for each in (true_points, points)))


def counted(image: Labelled) -> np.ndarray:
    return ~(image.visible < LEAST_VISIBLE) & is_large(image.boxes)


def found_fruit(image: Labelled, seen: Sightings) -> tuple[Sightings, np.ndarray]:
    """The sightings that found a fruit that counts, and the index of each one's truth."""
    found = match(seen, image.labels, image.boxes)
    hits = np.flatnonzero(np.isin(found, np.flatnonzero(counted(image))))
    return seen.select(hits), found[hits]


def pose_errors(
    image: Labelled, seen: Sightings, depth: DepthMap, true_depth: np.ndarray, manifest: Manifest
) -> Iterator[PoseErrors]:
    """For each fruit that counts and has a true position, found or not."""
    if not (posed := np.flatnonzero(counted(image) & np.isfinite(image.positions).all(axis=1)).tolist()):
        return
    seen, truths = found_fruit(image, seen)
    truth_of = dict(zip(map(tuple, seen.boxes.tolist()), truths.tolist(), strict=True))
    placed = {
        rule: {truth_of[each.box]: each for each in place(seen, depth, manifest, rule=rule)} for rule in Translation
    }
    for truth in posed:
        species, by_rule = image.species[image.labels[truth]], {}
        for rule in Translation:
            fruit = placed[rule].get(truth)
            scale = image.diameters[truth] / (fruit.diameter if fruit else 1)
            by_rule[rule] = _errors(fruit, 1, image, truth), _errors(fruit, scale, image, truth) if scale > 0 else {}
            if fruit and rule is Translation.FUSED:
                by_rule[rule][0].update(_doubts(fruit, image, truth, depth, true_depth))
        yield PoseErrors(species.name, by_rule)


def pose_figures(errors: Sequence[Errors]) -> dict[str, float]:
    figures: dict[str, float] = {}
    for name, (key, reduce) in _FIGURES.items():
        if values := [each[key] for each in errors if key in each]:
            figures[name] = reduce(values) if reduce is len else float(reduce(values))
    return figures


def _errors(fruit: Fruit | None, scale: float, image: Labelled, truth: int) -> Errors:
    true_position, true_rotation = image.positions[truth], image.rotations[truth]
    oriented = np.isfinite(true_rotation).all()
    if fruit is None:
        return {"found": 0} | (dict.fromkeys(_DISTANCES, np.inf) | dict.fromkeys(_PASSES, 0) if oriented else {})
    position = fruit.position * scale
    metres, distance = (float(np.linalg.norm(each)) for each in (position - true_position, true_position))
    errors = {"found": 1, "range": distance, "error": metres / distance, "error_mm": 1000 * metres}
    if not oriented:
        return errors

    species, rotation = image.species[image.labels[truth]], Rotation.from_quat(fruit.orientation).as_matrix()
    extents = np.where(
        np.isnan(image.extents[truth]), np.multiply(species.extents, species.diameter), image.extents[truth]
    )
    points = typical_points(species, 500) * extents / species.extents
    rolled = rotation
    if species.symmetric:  # no image shows its roll
        rolled = turns_between(true_rotation[None, :, 2], rotation[None, :, 2])[0] @ true_rotation
    true, placed, best = (
        points @ turn.T + at for turn, at in ((true_rotation, true_position), (rotation, position), (rolled, position))
    )
    errors |= {"add": add(true, placed), "add_any_roll": add(true, best), "add_s": add_s(true, placed)}
    degrees = degrees_between(rolled, true_rotation)
    assert image.matrix is not None
    in_diameters = errors["add_s" if species.symmetric else "add"] / extents.max()
    return errors | passes(in_diameters, reprojection(true, best, image.matrix), degrees, metres)


def _doubts(fruit: Fruit, image: Labelled, truth: int, depth: DepthMap, true_depth: np.ndarray) -> Errors:
    """The stem's error, and whether the covariance allows for the errors."""
    miss, covariance = fruit.position - image.positions[truth], fruit.covariance[:3, :3]
    errors = {
        "squared_spreads": miss @ np.linalg.solve(covariance, miss),
        "sigma": np.sqrt(np.linalg.eigvalsh(covariance)[-1]) / np.linalg.norm(image.positions[truth]),
    }
    if np.isfinite(rotation := image.rotations[truth]).all():
        axis = Rotation.from_quat(fruit.orientation).as_matrix()[None, :, 2]
        errors["stem"] = np.degrees(angles_between(axis, rotation[None, :, 2])[0])
        errors["orientation_in95"] = in_95(fruit, rotation, image.species[image.labels[truth]].symmetric)
        if np.isfinite(image.extents[truth]).all() and an_end_shows(image, truth, depth.camera, true_depth):
            errors["shown_stem"] = errors["stem"]
            if sides(image.boxes)[truth].max() >= _NEAR:
                errors["near_stem"] = errors["stem"]
    return errors


_FIGURES: dict[str, tuple[str, Callable]] = {
    "fruit": ("found", len),
    "found": ("found", np.mean),
    **{name: (name, np.median) for name in ("error", "error_mm")},
    "in95": ("squared_spreads", lambda values: np.mean(np.less_equal(values, IN_95))),
    "sigma": ("sigma", np.median),
    **{name: (name, auc) for name in _DISTANCES},
    **{name: (name, lambda values: 100 * np.mean(values)) for name in _PASSES},
    **{f"{name}_degrees": (name, np.median) for name in ("stem", "shown_stem", "near_stem")},
    "orientation_in95": ("orientation_in95", np.mean),
}
