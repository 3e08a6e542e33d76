"""Whatever goes into the estimator, the tracker or the pipeline, a sound pose or an `InputError` comes out."""

from copy import copy
from dataclasses import replace

import cv2
import numpy as np
import pytest

from transpose_ros import Camera, FruitTracker, InputError
from transpose_ros.evaluation.trials.ideal import sighted, wall
from transpose_ros.perception.drawing import annotate
from transpose_ros.perception.pipeline import Pipeline
from transpose_ros.perception.runtime import CropOutputs, Outputs
from transpose_ros.scenes import moves

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

HOME = np.eye(4)
CAMERA = Camera(600, 600, 319.5, 239.5, 640, 480)
RGB = np.full((480, 640, 3), (190, 30, 40), np.uint8)
WILD = [np.nan, np.inf, -np.inf, 0, -1, 1e-30, 1e-5, 99, 1e5, 3e38, -3e38]


class Network:
    """Gives the outputs that a test sets."""

    def __init__(self, shape, outputs):
        self.shape, self.outputs = shape, type(outputs)(*(np.array(each, np.float32) for each in outputs))

    def run(self, *_):
        return self.outputs


def two_apples(shipped):
    """An estimator that sees them half a metre away, at 160 and 480 pixels across the network's input."""
    estimator, second_look = copy(shipped), copy(shipped.second_look)
    centres, both = np.array([(160, 240), (480, 240)]), np.ones((2, 1))
    depth = np.ones((3, 120, 160)) * np.array([np.log(0.47 / 600), -4, 5])[:, None, None]
    first = Outputs(
        both * (0.9, 0, 0, 0, 0), np.hstack([centres - 45, centres + 45]), centres, [92, 92], both * (0.02, 0.02),
        [1, 1], both * (0, -1, 0), both * (1, 0, 0), both * (9, 9), both * (1, 1, 1), depth,
    )  # fmt: skip
    four = np.ones((4, 1))
    second = CropOutputs(
        four * (0, -9, -9, -9, -9, -9), four * (0, 0), four[:, 0] / 1.45, four * (0.01, 0.01),
        four[..., None] * np.eye(3), four[:, 0], four * (9, 9),
    )  # fmt: skip
    estimator.runtime, second_look.runtime = Network((1, 480, 640, 3), first), Network((4, 96, 96, 3), second)
    estimator.second_look, estimator.unsound = second_look, 0
    return estimator, estimator.runtime.outputs, second_look.runtime.outputs


def numbers(fruits):
    return np.array([[*f.position, *f.orientation, *f.size, *f.covariance.flat, *f.colours.values()] for f in fruits])


def assert_sound(fruits):
    assert np.isfinite(numbers(fruits)).all()
    for fruit in fruits:
        variances = np.linalg.eigvalsh(fruit.covariance)
        assert variances[0] > -1e-9 * variances[-1] and fruit.size.min() > 0 and 0 <= fruit.score <= 1
        assert np.linalg.norm(fruit.orientation) == pytest.approx(1)


@pytest.mark.parametrize(
    ("name", "value"),
    [(name, np.nan) for name in Outputs._fields[:-1]]
    + [("axes", 0), ("bends", 0), ("sizes", 1e30), ("spreads", 0), ("stretches", -1), ("scores", 7)],
)
def test_a_broken_query_is_dropped_and_counted_and_spares_its_neighbour(shipped, name, value):
    estimator, first, _ = two_apples(shipped)
    getattr(first, name)[0] = value
    for count in (1, 2):
        (fruit,) = estimator.estimate(RGB, CAMERA)
        assert (fruit.box[0], estimator.unsound) == (435, count)


def test_a_query_that_holds_no_fruit_is_not_counted(shipped):
    estimator, first, _ = two_apples(shipped)
    first.scores[0], first.axes[0] = 0.001, np.nan
    assert (len(estimator.estimate(RGB, CAMERA)), estimator.unsound) == (1, 0)


@pytest.mark.parametrize("length", [0.01, 1.1, 40])
@pytest.mark.parametrize("crops", [0, 4])
def test_rotations_of_any_length_are_normalised(shipped, length, crops):
    estimator, first, second = two_apples(shipped)
    estimator.crops, first.scores[0] = crops, (0, 0, 0.999, 0, 0)
    expected = numbers(estimator.estimate(RGB, CAMERA))
    for each in (first.axes, first.bends, second.rotations):
        each *= length
    assert numbers(estimator.estimate(RGB, CAMERA)) == pytest.approx(expected, abs=1e-6)
    assert (len(expected), estimator.unsound) == (2, 0)


@pytest.mark.parametrize(
    ("name", "value"), [(name, np.nan) for name in CropOutputs._fields] + [("rotations", 0), ("sizes", -1)]
)
def test_a_broken_second_look_is_counted_and_leaves_the_first(shipped, name, value):
    estimator, _, second = two_apples(shipped)
    getattr(second, name)[:] = value
    fruits = estimator.estimate(RGB, CAMERA)
    estimator.second_look = None
    assert numbers(fruits) == pytest.approx(numbers(estimator.estimate(RGB, CAMERA)), abs=1e-6)
    assert (len(fruits), estimator.unsound) == (2, 2)


@pytest.mark.parametrize("channel", range(3))
def test_a_broken_depth_map_spoils_neither_range_nor_colour(shipped, channel):
    estimator, first, _ = two_apples(shipped)
    first.depth[channel], depth = np.nan, np.full((480, 640), 0.47, np.float32)
    depth[:, 150:160] = 0.35  # a twig
    for fruit in estimator.estimate(RGB, CAMERA) + estimator.estimate(RGB, CAMERA, depth):
        assert (fruit.position[2], fruit.colours["red"]) == pytest.approx((0.5, 1), abs=0.015)


def test_no_network_output_gives_an_unsound_pose_or_spoils_the_next(shipped):
    rng, (estimator, *outputs) = np.random.default_rng(0), two_apples(shipped)
    pipeline, columns = Pipeline(estimator, FruitTracker()), [each for output in outputs for each in output]
    intact, expected = [each.copy() for each in columns], numbers(estimator.estimate(RGB, CAMERA))
    for number in range(400):
        column = columns[rng.integers(len(columns))]
        column[rng.random(column.shape) < rng.random()] = rng.choice(WILD)
        assert_sound(estimator.estimate(RGB, CAMERA))
        assert_sound(pipeline.process(RGB, CAMERA, number / 30, HOME))
        for column, values in zip(columns, intact, strict=True):
            column[:] = values
    fruits = [pipeline.process(RGB, CAMERA, 14 + number / 30, HOME) for number in range(30)][-1]
    assert sorted(numbers(fruits)[:, 0]) == pytest.approx(sorted(expected[:, 0]), abs=0.01)


@pytest.mark.parametrize(
    "layout",
    [
        lambda depth: depth.astype(">f8"),
        lambda depth: depth.astype(np.float16),
        lambda depth: np.asfortranarray(depth),
        lambda depth: depth[::-1].copy()[::-1],
        lambda depth: np.ma.masked_equal(depth, 0),
        lambda depth: np.where(depth > 0, depth, np.finfo(np.float32).max),
    ],
)
def test_depth_is_read_in_any_layout(shipped, layout):
    depth = np.full((480, 640), 0.57, np.float32)
    depth[:250] = 0
    fruits = two_apples(shipped)[0].estimate(np.broadcast_to(RGB[0, 0], RGB.shape), CAMERA, layout(depth))
    assert [fruit.position[2] for fruit in fruits] == pytest.approx([0.61] * 2, abs=0.005)


@pytest.mark.parametrize("reading", [470, 47, 0.00047])
def test_depth_in_another_unit_is_refused(shipped, reading):
    with pytest.raises(InputError, match="depth must be in metres"):
        two_apples(shipped)[0].estimate(RGB, CAMERA, np.full((480, 640), reading, np.float32))


def test_a_far_background_is_not_taken_for_millimetres(shipped):
    depth = np.full((480, 640), 1000, np.float32)
    depth[190:290, 110:210] = 0.47
    assert [fruit.box[0] for fruit in two_apples(shipped)[0].estimate(RGB, CAMERA, depth)] == [115]


@pytest.mark.parametrize(
    ("rgb", "camera", "cause"),
    [
        (RGB, None, "must be a Camera"),
        (RGB, CAMERA.matrix, "must be a Camera"),
        (RGB.transpose(2, 0, 1), CAMERA, r"\(3, 480, 640\)"),
        (RGB.astype(np.uint16), CAMERA, "uint16"),
        (np.broadcast_to(RGB[0, 0], (9, 40_000, 3)), CAMERA, "no side"),
        (np.broadcast_to(RGB[0, 0], (22_500, 30_000, 3)), CAMERA, "limit"),
    ],
)
def test_a_bad_image_or_camera_is_named(shipped, rgb, camera, cause):
    with pytest.raises(InputError, match=cause):
        Pipeline(shipped, FruitTracker()).process(rgb, camera, 0.0)


@pytest.mark.parametrize("distortion", [(0, 0, 0, 0), (-0.3, 0, 0, 0)])
def test_a_fruit_outside_a_fisheyes_field_gives_no_pose(shipped, distortion):
    camera = Camera(180, 180, 140, 239.5, 640, 480, distortion, "equidistant")  # the right one is 108 degrees aside
    fruits = two_apples(shipped)[0].estimate(RGB, camera)
    assert [fruit.box[0] for fruit in fruits] == [115]
    assert camera.project(fruits[0].position)[0] == pytest.approx((159.5, 239.5), abs=0.5)


def test_a_fruit_behind_the_camera_gets_no_axes(shipped):
    fruits, turned = two_apples(shipped)[0].estimate(RGB, CAMERA), np.diag([-1.0, 1, -1, 1])
    drawn = [(annotate(RGB, fruits, CAMERA, pose)[200:280] == (0, 255, 0)).all(axis=2).any() for pose in (HOME, turned)]
    assert drawn == [True, False]


@pytest.mark.parametrize(
    ("camera", "ids"),
    [
        (CAMERA.resized(1280, 960), {3, 4}),
        (replace(CAMERA, fx=601), {1, 2}),
        (replace(CAMERA, fx=630, fy=630), {3, 4}),
        (replace(CAMERA, cx=325), {3, 4}),
        (replace(CAMERA, distortion=(-0.2, 0, 0, 0)), {3, 4}),
    ],
)
def test_tracks_outlive_autofocus_but_not_a_new_size_or_calibration(shipped, camera, ids):
    pipeline, rgb = Pipeline(two_apples(shipped)[0], FruitTracker()), cv2.resize(RGB, (camera.width, camera.height))
    pipeline.process(RGB, CAMERA, 0.0, HOME)
    for stamp in (0.1, 0.2):
        assert {fruit.id for fruit in pipeline.process(rgb, camera, stamp, HOME)} == ids


def test_a_jump_in_the_cameras_pose_resets_the_tracker_once(shipped):
    pipeline, away, reasons = Pipeline(two_apples(shipped)[0], FruitTracker()), HOME.copy(), []
    away[0, 3] += 1
    for step, pose in enumerate([HOME, HOME, away, away]):
        pipeline.process(RGB, CAMERA, step / 10, pose)
        reasons.append(pipeline.restart)
    assert "jumped" in reasons.pop(2) and reasons == [None] * 3


def spoilt(rng, fruits, pose, stamp):
    """The arguments of `update`, with one that must be refused."""
    fruit, nan = fruits[-1], np.full(3, np.nan)
    of_fruit = [{"score": np.nan}, {"diameter": 0}, {"size": np.zeros(3)}, {"position": nan}, {"observation": None}]
    of_fruit += [{"covariance": np.full((6, 6), np.inf)}, {"covariance": np.eye(3)}, {"colours": {"red": np.nan}}]
    of_view = [{"bearing": np.zeros(3)}, {"bearing": np.ones(2)}, {"axis": nan}, {"half_angle": 3}, {"outline": 0}]
    of_view += [{"range": 0}, {"range": np.inf}, {"bearing_spread": -1}, {"visible": 80}, {"focal_spread": np.nan}]
    changes = of_fruit + [{"observation": replace(fruit.observation, **each)} for each in of_view]
    lists = [None, fruit, iter(fruits), [*fruits, "apple"], *([*fruits, replace(fruit, **each)] for each in changes)]
    poses = [
        pose[:3],
        pose * 1.1,
        pose * np.nan,
        pose + 1j,
        pose.astype(str),
        [[1], [2, 3]],
        pose + 1e200 * np.eye(4, k=3),
    ]
    stamps = [np.nan, np.inf, "now", True, 1e3 * stamp, round(1e9 * stamp), 10**400, stamp - 0.3]
    calls = [(each, pose, stamp) for each in lists] + [(fruits, each, stamp) for each in poses]
    calls += [(fruits, pose, each) for each in stamps]
    return [calls[index] for index in rng.choice(len(calls), 8)]


def test_refused_updates_leave_no_trace_in_the_tracker():
    rng, clean, tried = np.random.default_rng(0), FruitTracker(), FruitTracker()
    (centres, diameters), move = wall(4, rng), moves.pick(HOME, np.array([0, 0, 0.6]))
    for time in move.times(10):
        pose, stamp = move.at(time), 1.8e9 + time
        fruits = sighted(centres, diameters, pose, rng)
        expected = clean.update(fruits, pose, stamp)
        assert (numbers(tried.update(tuple(fruits), pose.tolist(), stamp)) == numbers(expected)).all()
        for arguments in spoilt(rng, fruits, pose, stamp):
            with pytest.raises(InputError):
                tried.update(*arguments)
    assert any(fruit.ready for fruit in expected)


@pytest.mark.parametrize("posed", [True, False])
def test_after_any_stamps_a_pick_still_succeeds(posed):
    rng, tracker, stamp = np.random.default_rng(1), FruitTracker(), 0.0
    centres, diameters, move = np.array([[0, 0, 0.6]]), np.array([0.088]), moves.pick(HOME, np.array([0, 0, 0.6]))
    for _ in range(150):
        step = rng.choice([0, 0, 1e-9, 0.03, 0.03, 0.03, 700, 9e9, -1, -9e9])
        stamp += step if abs(stamp + step) < 9.9e9 else -step
        fruits = tracker.update(sighted(centres, diameters, HOME, rng), HOME if posed else None, stamp)
        assert_sound(fruits)
        assert [fruit.ready for fruit in fruits] == [False]
    for time in move.times(10):
        (fruit,) = tracker.update(sighted(centres, diameters, move.at(time), rng), move.at(time), stamp + 1 + time)
    assert fruit.ready and fruit.position == pytest.approx(centres[0], abs=0.004)
