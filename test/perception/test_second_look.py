"""Outputs worked out on paper go in, so that these hold whatever the weights are."""

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from transpose_ros import Camera
from transpose_ros.perception.crops import crop, homography
from transpose_ros.perception.geometry import ray_frames, unit
from transpose_ros.perception.model import LookScales
from transpose_ros.perception.rota import Rota
from transpose_ros.perception.runtime import CropOutputs
from transpose_ros.perception.second_look import findings, sharpened
from transpose_ros.perception.sightings import Sightings

SCALES = LookScales(1, 1, 1, stem=1, class_weight=1)
DIAMETERS = np.full(5, 0.075)
SPAN = 0.3
STEM_RIGHT = Rotation.from_euler("y", 90, degrees=True).as_matrix()
LOOK = {
    "log_scores": np.log([0.5, 1e-9, 1e-9, 1e-9, 1e-9, 0.5]),
    "centres": [0.1, 0],
    "sizes": 2 * np.tan(0.11) / SPAN,
    "spreads": [1e-4, 1e-4],
    "rotations": STEM_RIGHT,
    "stem_log_odds": 5,
    "concentrations": [30, 30],
}
REFUSED = {"log_scores": np.log([0.01, 1e-9, 1e-9, 1e-9, 1e-9, 0.99])}


def sightings(half_angles=(0.1,), scores=0.8, aside=0.0):
    count, one = len(half_angles), np.ones(len(half_angles))
    bearings = unit(np.column_stack([aside + 0.25 * np.arange(count), 0 * one, one]))
    up, angles = np.tile([0.0, -1, 0], (count, 1)), np.array(half_angles)
    return Sightings(
        np.outer(one * scores, np.eye(5)[0]), np.tile([0, 0, 9, 9], (count, 1)), bearings, 0.01 * one, angles,
        0.05 * one, angles, one, one < 0, up, 0.9 * one, 0 * one, up[:, [1, 0, 2]], one, np.ones((count, 3)),
    )  # fmt: skip


def looked(seen, *changes, rota=None, count=4, rolls=None):
    """The sightings after a look at those that the rota chose, and which those were."""
    rota = rota or Rota()
    rows = rota.choose(seen, DIAMETERS, 0.4, count)
    changes = changes or [{}] * len(rows)
    outputs = CropOutputs(**{name: np.array([(LOOK | each)[name] for each in changes], float) for name in LOOK})
    frames = ray_frames(seen.bearings[rows]) @ (np.eye(3) if rolls is None else rolls)
    found = findings(seen.select(rows), outputs, frames, np.full(len(changes), SPAN), SCALES)
    rota.note(seen, rows, found)
    return rota.apply(sharpened(seen, rows, found)), rows.tolist()


@pytest.mark.parametrize(
    "lens",
    [{}, {"distortion": (-0.25, 0.06, 0, 0)}, {"distortion": (0.02, 0, 0, 0), "distortion_model": "equidistant"}],
)
@pytest.mark.parametrize("zoom", [0.5, 1, 5])
def test_a_ball_in_a_corner_is_cropped_round_centred_and_to_scale_through_any_lens(lens, zoom):
    camera = Camera(450, 460, 319.5, 239.5, 640, 480, **lens).resized(int(640 * zoom), int(480 * zoom))
    frame, around = ray_frames(unit([[0.42, -0.28, 1]]))[0], np.linspace(0, 2 * np.pi, 200)
    rim = camera.project(np.column_stack([0.1 * np.cos(around), 0.1 * np.sin(around), np.ones(200)]) @ frame.T)
    rgb = cv2.fillPoly(
        np.zeros((camera.height, camera.width, 3), np.uint8),
        [(rim * 256).round().astype(np.int32)],
        (255,) * 3,
        shift=8,
    )
    ball = cv2.moments(crop(rgb, homography(camera, frame, SPAN), 96)[..., 0])
    assert (ball["m10"] / ball["m00"], ball["m01"] / ball["m00"]) == pytest.approx((47.5, 47.5), abs=0.4)
    assert np.sqrt(ball["m00"] / 255 / np.pi) == pytest.approx(32, abs=0.2 + 0.4 / zoom)
    assert (ball["mu20"] / ball["mu02"], ball["mu11"] / ball["mu02"]) == pytest.approx((1, 0), abs=0.02)


def test_a_look_moves_the_centre_size_and_axis_and_narrows_their_spreads():
    seen, _ = looked(sightings())
    assert seen.bearings[0] == pytest.approx(unit([0.03, 0, 1]), abs=1e-5)
    assert seen.half_angles[0] == pytest.approx(0.11, abs=1e-5)
    assert seen.axes[0] == pytest.approx([1, 0, 0])
    assert (seen.axis_spreads[0], seen.flips[0], seen.scores[0, 0]) == pytest.approx((0.058, 0.0067, 0.8), abs=1e-3)


def test_a_doubtful_look_counts_for_little():
    seen, _ = looked(sightings(), {"spreads": [0.5, 0.5]})
    assert (seen.half_angles[0], seen.half_angle_spreads[0]) == pytest.approx((0.1, 0.05), abs=2e-4)


@pytest.mark.parametrize(
    "fault",
    [
        {"sizes": np.nan},
        {"sizes": 1.5},
        {"centres": [0.4, 0]},
        {"rotations": STEM_RIGHT * np.nan},
        {"spreads": [np.inf, 1]},
    ],
)
def test_a_failed_look_leaves_the_first_pose_and_its_wider_spreads(fault):
    for ours, first in zip(looked(sightings(), fault)[0], sightings(), strict=True):
        np.testing.assert_allclose(ours, first, atol=1e-6)


def test_rolled_crops_of_one_fruit_agree_on_its_line_and_outvote_a_wrong_end():
    rolls = Rotation.from_euler("z", [[0], [90], [180]], degrees=True).as_matrix()
    changes = [{"rotations": roll.T @ STEM_RIGHT, "centres": (roll.T @ [0.1, 0, 0])[:2]} for roll in rolls]
    changes[0]["rotations"] = STEM_RIGHT.T
    seen, _ = looked(sightings(), *changes, rolls=rolls)
    assert seen.axes[0] == pytest.approx([1, 0, 0]) and 0.1 < seen.flips[0] < 0.2
    assert seen.bearings[0] == pytest.approx(unit([0.03, 0, 1]), abs=1e-5)


def test_a_look_can_refuse_a_look_alike_or_change_its_class():
    assert looked(sightings(), REFUSED)[0].scores.max() < 0.05
    seen = sightings()._replace(scores=np.array([[0.5, 0, 0, 0.3, 0]]))
    assert looked(seen, {"log_scores": np.log([0.05, 0.01, 0.01, 0.9, 0.01, 0.02])})[0].labels == [3]


def test_the_nearest_comes_first_then_the_doubtful_and_never_what_is_hardly_a_fruit():
    seen = sightings([0.05, 0.05, 0.09, 0.05, 0.12], [0.95, 0.45, 0.95, 0.9, 0.05])
    assert looked(seen, count=2)[1] == [2, 1]


def test_every_fruit_gets_its_turn_while_the_nearest_gets_all_and_what_was_found_holds_between():
    rota, turns = Rota(), []
    for image in range(12):
        seen, rows = looked(sightings([0.1, *[0.09] * 7], aside=0.01 * image - 0.9), rota=rota)
        turns.append(rows)
    assert all(rows[0] == 0 for rows in turns)
    assert all(len({row for rows in turns[start : start + 4] for row in rows}) == 8 for start in range(8))
    assert seen.half_angles == pytest.approx(0.11, abs=1e-4)


def test_refused_look_alikes_stay_refused_and_do_not_keep_fruit_waiting():
    rota, seen = Rota(), sightings([0.1] * 6, aside=-0.6)
    assert looked(seen, *[REFUSED] * 4, rota=rota)[1] == [0, 1, 2, 3]
    after, rows = looked(seen, rota=rota, count=2)
    assert rows == [4, 5] and (after.scores.max(axis=1) > 0.4).tolist() == [False] * 4 + [True] * 2
