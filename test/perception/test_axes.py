"""The tracker's orientation, from ideal sightings whose axes are given."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from transpose_ros import FruitTracker, InputError
from transpose_ros.evaluation.stems import in_95
from transpose_ros.evaluation.trials.ideal import sighted
from transpose_ros.perception.fruit import at_stems
from transpose_ros.perception.geometry import unit
from transpose_ros.scenes.scene import rigid

CENTRE, AXIS = np.array([0, 0, 0.5]), unit([0.6, -0.7, 0.4])


def circling(angle):
    turn = Rotation.from_euler("y", angle).as_matrix()
    return rigid(turn, CENTRE - turn @ CENTRE)


def tracked(angles, axis=lambda _: AXIS, noise=0.0, seed=0, bend=None, **stated):
    tracker, rng, fruits = FruitTracker(), np.random.default_rng(seed), []
    for number, angle in enumerate(angles):
        pose = circling(angle)
        (fruit,) = sighted(CENTRE[None], np.array([0.075]), pose, rng)
        fields = {"axis": unit(axis(number) + rng.normal(0, noise, 3)) @ pose[:3, :3], "axis_spread": 0.2} | stated
        fields |= {} if bend is None else {"bend": bend @ pose[:3, :3], "bend_spread": 0.2}
        fruits += tracker.update([replace(fruit, observation=replace(fruit.observation, **fields))], pose, number / 10)
    return fruits


def rotation(fruit):
    return Rotation.from_quat(fruit.orientation).as_matrix()


def degrees(fruit, axis=AXIS):
    return np.degrees(np.arccos(min(rotation(fruit)[:, 2] @ axis, 1)))


def spread(fruit):
    return np.sqrt(np.linalg.eigvalsh(fruit.covariance[3:, 3:])[0])


def test_views_from_around_sharpen_the_axis_and_stay_honest():
    runs = [tracked(np.linspace(0, 1.5, 25), noise=0.2, seed=seed) for seed in range(12)]
    assert np.median([degrees(run[-1]) for run in runs]) < 0.5 * np.median([degrees(run[0]) for run in runs])
    assert all(spread(run[-1]) < 0.75 * spread(run[0]) for run in runs)
    assert np.mean([in_95(fruit, np.outer(AXIS, [0, 0, 1]), True) for run in runs for fruit in run]) > 0.9


def test_a_still_camera_grows_no_surer():
    first, *_, last = tracked(np.zeros(60))
    assert spread(last) == pytest.approx(spread(first), rel=0.02)


def test_views_that_take_the_calyx_for_the_stem_are_outvoted():
    fruits = tracked(np.linspace(0, 1.5, 30), axis=lambda number: -AXIS if number % 4 == 3 else AXIS, axis_flip=0.1)
    assert max(map(degrees, fruits)) < 0.01


def test_a_fruit_that_is_turned_is_followed_within_a_second():
    other = unit(np.cross(AXIS, [1, 0, 0]))
    assert degrees(tracked(np.zeros(50), axis=lambda number: AXIS if number < 40 else other)[-1], other) < 10


def test_roll_stays_still_as_the_camera_circles_and_a_bananas_is_its_bend():
    rotations = [rotation(fruit) for fruit in tracked(np.linspace(0, 6, 100))]
    assert np.ptp(rotations, axis=0).max() < 1e-6
    bend = unit(np.cross(AXIS, [0, 1, 0]))
    assert rotation(tracked(np.linspace(0, 1, 9), bend=bend)[-1])[:, 0] == pytest.approx(bend)


def test_a_hidden_stem_points_up_with_a_wide_covariance_and_has_no_point():
    fruits = tracked(np.linspace(0, 2, 30), noise=10, axis_spread=0.75, axis_flip=0.45)
    assert all(degrees(each, [0, 0, 1]) < 0.01 and spread(each) > 1 and each.stem is None for each in fruits)
    assert at_stems(fruits) == []


def test_where_the_ends_may_be_confused_the_region_holds_both():
    (fruit,) = tracked([0], axis_spread=0.1, axis_flip=0.15)
    assert degrees(fruit) < 0.01 and in_95(fruit, np.outer(-AXIS, [0, 0, 1]), True) and fruit.stem is None


def test_a_known_stems_point_is_on_top_of_the_fruit_and_less_sure_across_its_axis():
    (fruit,) = tracked([0])
    assert fruit.stem == pytest.approx(fruit.position + AXIS * fruit.size[2] / 2)
    (point,) = at_stems([fruit])
    variances, directions = np.linalg.eigh((point.covariance - fruit.covariance)[:3, :3])
    assert abs(directions[:, 0] @ AXIS) == pytest.approx(1)
    assert variances[2] - variances[0] == pytest.approx((spread(fruit) * fruit.size[2] / 2) ** 2, rel=1e-3)


def test_a_broken_axis_is_refused():
    with pytest.raises(InputError, match="NaN"):
        tracked([0], axis_spread=np.nan)
