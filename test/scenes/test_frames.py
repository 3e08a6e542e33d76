"""The truth of a frame, against scenes whose answers are known in closed form."""

import numpy as np
import pytest

from transpose_ros.perception.camera import Camera
from transpose_ros.scenes.compose import aim
from transpose_ros.scenes.frames import photograph, random_frame
from transpose_ros.scenes.grids import revolve
from transpose_ros.scenes.scene import FruitBody, Light, Material, Scene, Surface, rigid
from transpose_ros.scenes.sensor import Sensor
from transpose_ros.scenes.shading import Stage
from transpose_ros.scenes.textures import WHITE

CAMERA = Camera(200, 200, 79.5, 59.5, 160, 120)
VIEW = aim(CAMERA, 0.5, pitch=-0.4, roll=0.3)
RADIUS = 0.05


def ball(position):
    latitude = np.linspace(1e-4, np.pi - 1e-4, 80)
    grid = RADIUS * revolve(np.sin(latitude), -np.cos(latitude), 80)
    body = FruitBody("orange", 2 * RADIUS, np.full(3, 2 * RADIUS), np.eye(4))
    return Surface(grid, Material(WHITE), fruit=body).moved(np.eye(3), position)


def screen(right_edge):
    """A sheet in front of the ball that hides all to the left of an edge."""
    return Surface(np.array([[(x, y, 0.3) for x in (-1, right_edge)] for y in (-1, 1)], float), Material(WHITE))


def shoot(*surfaces, sensor=None, shift=(0, 0, 0)):
    """Surfaces are given in the optical frame, and lit evenly against black."""
    up = np.array([0.0, 0, 1])
    light = Light(up, np.zeros(3), 0.1, up, 0.0, np.ones(3), np.ones(3))
    in_world = [surface.moved(VIEW.pose[:3, :3], VIEW.pose[:3, 3]) for surface in surfaces]
    stage = Stage(Scene(in_world, light, np.zeros((120, 160, 3), np.uint8), VIEW))
    return photograph(stage, CAMERA, VIEW.pose @ rigid(np.eye(3), shift), sensor or Sensor(), np.random.default_rng(0))


def test_a_ball_has_the_pose_silhouette_and_depth_of_a_sphere():
    frame = shoot(ball((0, 0, 0.5)))
    (fruit,) = frame.fruits
    assert fruit.pose == pytest.approx(rigid(np.eye(3), (0, 0, 0.5)))
    assert fruit.area == pytest.approx(np.pi * (200 * np.tan(np.arcsin(RADIUS / 0.5))) ** 2, rel=0.01)
    assert fruit.box == (60, 40, 40, 40)
    assert np.argwhere(fruit.mask).mean(axis=0) == pytest.approx((59.5, 79.5), abs=0.02)
    assert frame.depth[fruit.mask].min() == pytest.approx(0.5 - RADIUS, abs=1e-4)
    assert not frame.depth[~fruit.mask].any()


def test_depth_runs_along_the_optical_axis():
    assert shoot(screen(1)).depth == pytest.approx(np.full((120, 160), 0.3), abs=1e-5)


@pytest.mark.parametrize(("edge", "share"), [(-0.1, 1.0), (0.0, 0.5), (0.015, 0.2)])
def test_a_screen_lowers_the_visible_share_and_leaves_the_whole_mask(edge, share):
    (fruit,) = shoot(ball((0, 0, 0.5)), screen(edge)).fruits
    assert fruit.visible_share == pytest.approx(share, abs=0.01)
    assert np.array_equal(fruit.mask, shoot(ball((0, 0, 0.5))).fruits[0].mask)


@pytest.mark.parametrize("position", [(0.2, 0, 0.5), (-0.2, 0, 0.5), (0, 0.15, 0.5), (0, -0.15, 0.5)])
def test_the_part_beyond_the_edge_counts_as_hidden(position):
    (fruit,) = shoot(ball(position)).fruits
    assert fruit.visible_share == pytest.approx(0.48, abs=0.02)  # perspective enlarges the outer half


def test_fruit_that_cannot_be_seen_are_left_out():
    assert shoot(ball((0, 0, 0.5)), screen(1), ball((0, 0, -0.5))).fruits == []


def test_a_moved_camera_sees_the_fruit_move_the_other_way():
    (fruit,) = shoot(ball((0, 0, 0.5)), shift=(0.1, 0, 0)).fruits
    assert fruit.pose[:3, 3] == pytest.approx((-0.1, 0, 0.5))
    assert np.argwhere(fruit.mask).mean(axis=0) == pytest.approx((59.5, 39.5), abs=0.5)


def test_blur_does_not_move_the_picture_off_the_truth():
    frame = shoot(ball((0, 0, 0.5)), sensor=Sensor(motion=(9, -4), softness=1.5, defocus=3, noise=0))
    assert np.argwhere(frame.rgb[..., 1] > 100).mean(axis=0) == pytest.approx((59.5, 79.5), abs=0.2)


def test_a_frame_depends_on_its_seed_and_index_alone():
    first, other_index, other_seed, again = (random_frame(*key, (96, 72)) for key in [(5, 1), (5, 2), (6, 1), (5, 1)])
    assert np.array_equal(first.rgb, again.rgb)
    assert not np.array_equal(first.rgb, other_index.rgb)
    assert not np.array_equal(first.rgb, other_seed.rgb)
