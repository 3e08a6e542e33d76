"""Outputs worked out on paper go in, so that these hold whatever the weights are."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from transpose_ros import Camera
from transpose_ros.perception.geometry import quaternions
from transpose_ros.perception.model import Manifest, SpreadScales
from transpose_ros.perception.placement import place
from transpose_ros.perception.refinement import DepthMap, Translation
from transpose_ros.perception.runtime import Outputs
from transpose_ros.perception.sightings import candidates, sight

CAMERA = Camera(600, 600, 319.5, 239.5, 640, 480)
MANIFEST = Manifest(spread_scales=SpreadScales(1, 1, 1))
SKIN = 0.47  # the depth of an apple's skin when its centre is at 0.5 m
APPLE = {
    "scores": [0.9, 0, 0, 0, 0],
    "boxes": [275, 195, 365, 285],
    "centres": [320, 240],
    "sizes": 1200 * np.tan(np.arcsin(0.0375 / 0.5)),
    "spreads": [0.02, 0.02],
    "visible": 1,
    "axes": [0, -1, 0],
    "bends": [1, 0, 0],
    "concentrations": [10, 10],
    "stretches": [1, 1, 1],
}


def depth_channels(z=SKIN, spread=0.02):
    return np.ones((3, 120, 160)) * np.array([np.log(z / 600), np.log(spread), 5])[:, None, None]


def fruits(*changes, depth=None, camera=CAMERA, zoom=1.0, manifest=MANIFEST, **options):
    columns = {name: np.array([(APPLE | each)[name] for each in changes], np.float32) for name in APPLE}
    outputs, zoom = Outputs(**columns, depth=depth_channels() if depth is None else depth), np.full(2, zoom)
    seen = sight(candidates(outputs, 0.3)[0], zoom, camera, MANIFEST.spread_scales)
    return place(seen, DepthMap(outputs.depth, zoom, camera), manifest, **options)


def rotation(fruit):
    return Rotation.from_quat(fruit.orientation).as_matrix()


def test_no_fruit():
    assert fruits({"scores": [0.1, 0, 0, 0, 0]}) == []


@pytest.mark.parametrize(
    ("rule", "z"),
    [(Translation.FUSED, 0.5), (Translation.TRANSFORMER, 0.5), (Translation.DEPTH, 0.5), (Translation.PAPER, 0.485)],
)
def test_each_rule_places_a_typical_apple(rule, z):
    (fruit,) = fruits({}, rule=rule)
    assert fruit.position == pytest.approx([0, 0, z], abs=5e-4)


def test_a_larger_image_gives_the_same_pose_and_its_own_pixels():
    (fruit,) = fruits({}, camera=CAMERA.resized(1280, 960), zoom=0.5)
    assert fruit.position == pytest.approx([0, 0, 0.5], abs=5e-4)
    assert fruit.box == (550, 390, 730, 570)


@pytest.mark.parametrize(("spread", "z"), [(0.02, 0.548), (0.2, 0.501), (0.002, 0.599)])
def test_the_surer_translation_counts_for_more(spread, z):
    (fruit,) = fruits({}, depth=depth_channels(SKIN + 0.1, spread))
    assert fruit.position[2] == pytest.approx(z, abs=1e-3)


def test_a_leaf_over_the_middle_does_not_move_the_fruit():
    depth = depth_channels()
    depth[:, 45:75, 70:84] = np.array([np.log(0.3 / 600), -4, -5])[:, None, None]
    assert fruits({}, depth=depth)[0].position[2] == pytest.approx(0.5, abs=1e-3)


def test_the_covariance_is_long_along_the_ray_and_holds_the_size_prior():
    (fruit,) = fruits({"centres": [600, 240], "boxes": [555, 195, 640, 285]})
    variances, directions = np.linalg.eigh(fruit.covariance[:3, :3])
    distance = np.linalg.norm(fruit.position)
    assert abs(directions[:, 2] @ fruit.position) == pytest.approx(distance)
    assert np.sqrt(variances[2]) / distance == pytest.approx(np.hypot(0.13, 0.02), rel=1e-4)
    assert 0.002 < np.sqrt(variances[0]) < 0.006


def test_a_doubtful_class_widens_the_range():
    sure, doubtful = (
        fruits({"scores": scores})[0].covariance[2, 2] for scores in ([0, 0, 0, 0.5, 0], [0, 0, 0, 0.5, 0.4])
    )
    assert doubtful > 1.5 * sure


def test_one_fruit_gets_one_pose_and_the_nearest_is_first():
    far = {"boxes": [20, 20, 60, 60], "centres": [40, 40], "sizes": 40, "scores": [0.95, 0, 0, 0, 0]}
    found = fruits(far, {"scores": [0, 0, 0, 0.5, 0]}, {})
    assert [(each.label, round(each.score, 2)) for each in found] == [("apple", 0.9), ("apple", 0.95)]


@pytest.mark.parametrize(
    "fault",
    [{"sizes": np.nan}, {"sizes": 0}, {"centres": [np.inf, 0]}, {"axes": [0, 0, 0]}, {"boxes": [700, 0, 800, 90]}],
)
def test_a_broken_query_gives_no_pose(fault):
    assert fruits(fault) == []


def test_a_pixel_that_the_lens_model_cannot_reach_gives_no_pose():
    camera = Camera(300, 300, 319.5, 239.5, 640, 480, (-0.5, 0, 0, 0, 0))
    assert len(fruits({}, camera=camera)) == 1
    assert fruits({"centres": [630, 470]}, camera=camera) == []


def test_z_points_to_the_stem_and_a_bananas_x_to_its_outer_curve():
    (fruit,) = fruits({"scores": [0, 0, 0.9, 0, 0], "axes": [1, 0, 0], "bends": [0, 1, 0]})
    assert rotation(fruit) == pytest.approx(np.array([[0, 0, 1], [1, 0, 0], [0, 1, 0]]), abs=1e-6)
    assert fruit.size == pytest.approx(0.068 * np.array([0.9, 0.53, 2.7]))


def test_a_round_fruits_roll_ignores_the_network_and_is_marked_unknown():
    one, other = (fruits({"bends": bend})[0] for bend in ([1, 0, 0], [0, 0, 1]))
    assert one.orientation == pytest.approx(other.orientation)
    assert np.diag(one.covariance)[3:] == pytest.approx([0.0294, np.pi**2 / 3, 0.0294], abs=1e-3)


def test_a_hidden_stem_falls_back_on_up():
    (fruit,) = fruits({"axes": [1, 0, 0], "bends": [0, 1, 0], "concentrations": [0.3, 1]})
    assert rotation(fruit)[:, 2] == pytest.approx([0, -1, 0])
    assert np.linalg.eigvalsh(fruit.covariance[3:, 3:]).min() > 1


def test_any_direction_of_the_stem_gives_a_rotation():
    for axis in [*np.eye(3), *-np.eye(3), *Rotation.random(50, random_state=0).apply([0, 0, 1])]:
        (fruit,) = fruits({"axes": axis})
        assert rotation(fruit)[:, 2] == pytest.approx(axis, abs=1e-5)
        assert np.linalg.eigvalsh(fruit.covariance).min() > 0


def depth_image_of_sphere(z, radius):
    rays = CAMERA.rays(np.mgrid[:480, :640][::-1].reshape(2, -1).T)
    inside = radius**2 - z**2 * (1 - rays[:, 2] ** 2)
    depth = (z * rays[:, 2] - np.sqrt(inside.clip(0))) * rays[:, 2]
    return np.where(inside > 0, depth, 2.0).reshape(480, 640).astype(np.float32)


@pytest.mark.parametrize("blemish", [0, np.nan, np.inf, -np.inf, 0.2])
def test_a_depth_image_measures_a_large_apple_through_holes_and_leaves(blemish):
    image = depth_image_of_sphere(0.6, 0.045)
    image[200:280, 300:330] = blemish
    (fruit,) = fruits({}, depth_image=image)
    assert fruit.position[2] == fruit.observation.range == pytest.approx(0.6, abs=0.005)
    assert fruit.diameter == pytest.approx(0.09, abs=0.001)
    assert np.sqrt(fruit.covariance[2, 2]) < 0.015


def test_a_depth_image_without_readings_keeps_the_single_view():
    (fruit,) = fruits({}, depth_image=np.zeros((480, 640), np.float32))
    assert fruit.position[2] == pytest.approx(0.5, abs=1e-3)
    assert fruit.observation.range is None


def test_a_depth_image_rules_out_an_apple_on_a_poster():
    assert fruits({}, depth_image=np.full((480, 640), 3, np.float32)) == []


def test_quaternions_agree_with_scipy_at_and_near_half_turns_too():
    axes = Rotation.random(40, random_state=0).apply([0, 0, 1])
    turns = Rotation.from_rotvec(np.vstack([axes * angle for angle in (0, 1e-6, 1, np.pi - 1e-4, np.pi - 1e-7, np.pi)]))
    assert (Rotation.from_quat(quaternions(turns.as_matrix())) * turns.inv()).magnitude().max() < 1e-4


@pytest.mark.parametrize("rule", Translation)
def test_range_scales_with_the_manifests_diameter(rule):
    doubled = replace(MANIFEST, species=(replace(MANIFEST.species[0], diameter=0.15), *MANIFEST.species[1:]))
    assert fruits({}, manifest=doubled, rule=rule)[0].position == pytest.approx(2 * fruits({}, rule=rule)[0].position)
