"""A camera whose focal length is a guess. Exact pixels go in, so that these hold whatever the weights are."""

from dataclasses import replace

import numpy as np
import pytest

from transpose_ros import Camera, FruitTracker
from transpose_ros.evaluation.stems import IN_95
from transpose_ros.perception.geometry import apparent_sizes, focal_slopes
from transpose_ros.perception.model import Manifest, SpreadScales
from transpose_ros.perception.placement import place
from transpose_ros.perception.refinement import DepthMap, Translation
from transpose_ros.perception.runtime import Outputs
from transpose_ros.perception.sightings import sight
from transpose_ros.scenes import moves

TRUE = Camera(400, 400, 319.5, 239.5, 640, 480)
SPREAD, DIAMETER = 0.1, 0.075
MANIFEST = Manifest(spread_scales=SpreadScales(1, 1, 1))
NO_DEPTH = np.zeros((3, 1, 1))
AHEAD, ASIDE = np.array([0.03, -0.02, 0.6]), np.array([0.11, 0.04, 0.64])


def guessed(error, spread=SPREAD):
    return replace(TRUE, fx=400 * np.exp(error), fy=400 * np.exp(error), focal_spread=spread)


def found(points, camera, with_depth=False):
    """Typical apples at these points of the optical frame, as the true lens shows them and `camera` reads them."""
    points, one = np.array(points), np.ones((len(points), 1))
    centres, sizes = TRUE.project(points) + 0.5, apparent_sizes(TRUE, points, DIAMETER)
    boxes = np.hstack([centres - sizes[:, None] / 2, centres + sizes[:, None] / 2])
    x, y, _ = one * np.eye(3)[:, None]
    outputs = Outputs(
        one * np.eye(5)[0], boxes, centres, sizes, one * (0.015, 0.015), one[:, 0], -y, x, one * (9, 9),
        one * (1, 1, 1), None,
    )  # fmt: skip
    image = np.zeros((480, 640), np.float32) if with_depth else None
    for point, (x0, y0, x1, y1) in zip(points, boxes.astype(int).clip(0), strict=True) if with_depth else ():
        image[y0:y1, x0:x1] = point[2] * (1 - 0.432 * DIAMETER / np.linalg.norm(point))
    seen, depth = sight(outputs, np.ones(2), camera, MANIFEST.spread_scales), DepthMap(NO_DEPTH, np.ones(2), camera)
    return place(seen, depth, MANIFEST, image, Translation.TRANSFORMER)


def holds(fruit, truth):
    miss = fruit.position - truth
    return miss @ np.linalg.solve(fruit.covariance[:3, :3], miss) < IN_95


def picked(move, camera, with_depth=False, centres=(AHEAD, ASIDE)):
    """Each report, with the truth that it began at."""
    tracker, move, truths, reports = FruitTracker(), move(np.eye(4), AHEAD), {}, []
    for time in move.times(10):
        pose = move.at(time)
        for fruit in tracker.update(found((centres - pose[:3, 3]) @ pose[:3, :3], camera, with_depth), pose, time):
            truth = truths.setdefault(fruit.id, min(centres, key=lambda each: abs(each[0] - fruit.position[0])))
            reports.append((fruit, truth))
    return reports


@pytest.mark.parametrize("with_depth", [False, True])
@pytest.mark.parametrize("point", [(0, 0, 0.6), (0.35, 0, 0.6), (-0.4, 0.3, 0.7)])
def test_the_slope_is_how_a_wrong_focal_length_really_moves_a_fruit(point, with_depth):
    (short,), (long,) = (found([point], guessed(error), with_depth) for error in (-0.01, 0.01))
    slope = focal_slopes(np.array([point]), with_depth)[0]
    assert (long.position - short.position) / 0.02 == pytest.approx(slope, abs=0.035)


@pytest.mark.parametrize("with_depth", [False, True])
@pytest.mark.parametrize("error", [-SPREAD, SPREAD])
def test_one_view_holds_the_truth_only_if_the_spread_is_stated(error, with_depth):
    point = np.array([0.4, -0.25, 0.65])
    (stated,), (silent,) = (found([point], guessed(error, spread), with_depth) for spread in (SPREAD, 0))
    assert holds(stated, point) and not holds(silent, point)
    assert stated.position == pytest.approx(silent.position)


@pytest.mark.parametrize("error", [-SPREAD, SPREAD])
def test_a_stated_size_does_not_hide_the_focal_spread(error):
    tracker, point = FruitTracker(diameters={"apple": DIAMETER}), np.array([0.4, -0.25, 0.65])
    (aside,) = tracker.update(found([point], guessed(error)), None, 0)
    (ahead,) = tracker.update(found([(0, 0, 0.6)], guessed(error)), None, 9)
    assert holds(aside, point)
    assert np.sqrt(ahead.covariance[2, 2]) / ahead.position[2] == pytest.approx(np.hypot(0.087, SPREAD), rel=0.02)


@pytest.mark.parametrize("with_depth", [False, True])
@pytest.mark.parametrize("move", [moves.sweep, moves.approach, moves.pick])
@pytest.mark.parametrize("error", [-2 * SPREAD, -SPREAD, SPREAD, 2 * SPREAD])
def test_tracks_hold_the_truth_and_their_ids_and_are_never_ready_when_wrong(error, move, with_depth):
    reports = picked(move, guessed(error), with_depth)
    assert {fruit.id for fruit, _ in reports} == {1, 2}
    assert all(holds(fruit, truth) for fruit, truth in reports)
    assert all(np.linalg.norm(fruit.position - truth) < 0.015 for fruit, truth in reports if fruit.ready)


def test_a_sweep_is_overconfident_if_the_spread_is_not_stated():
    assert not holds(*picked(moves.sweep, guessed(SPREAD, 0))[-1])


def test_a_track_starts_afresh_when_its_calibration_becomes_a_guess():
    tracker, move = FruitTracker(), moves.pick(np.eye(4), AHEAD)
    for time in move.times(10):
        pose = move.at(time)
        points = [(AHEAD - pose[:3, 3]) @ pose[:3, :3]]
        (before,) = tracker.update(found(points, TRUE), pose, time)
    (after,) = tracker.update(found(points, guessed(0.02)), pose, time + 0.1)
    assert (before.ready, after.ready, after.id) == (True, False, before.id)
