import math

import pytest
from sensor_msgs.msg import CameraInfo, RegionOfInterest

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.ros.camera_info import read_camera

D = (-0.2, 0.05, 0.001, 0.002, 0.0)
K = [600.0, 0.0, 320.0, 0.0, 610.0, 240.0, 0.0, 0.0, 1.0]
P = [540.0, 0.0, 330.0, 0.0, 0.0, 550.0, 250.0, 0.0, 0.0, 0.0, 1.0, 0.0]
WINDOW = {"x_offset": 100, "y_offset": 40, "width": 400, "height": 200}


def calibration(**changes):
    fields = {"width": 640, "height": 480, "distortion_model": "plumb_bob", "d": D, "k": K, "p": P}
    return CameraInfo(**fields | changes)


@pytest.mark.parametrize(
    ("changes", "rectified", "expected"),
    [
        ({}, False, Camera(600, 610, 320, 240, 640, 480, D)),
        ({}, True, Camera(540, 550, 330, 250, 640, 480)),
        ({"d": [], "distortion_model": ""}, False, Camera(600, 610, 320, 240, 640, 480)),
        (
            {"d": D[:4], "distortion_model": "equidistant"},
            False,
            Camera(600, 610, 320, 240, 640, 480, D[:4], "equidistant"),
        ),
        ({"d": D[:4], "distortion_model": "equidistant"}, True, Camera(540, 550, 330, 250, 640, 480)),
        (
            {"d": [*D[:4], 0.0], "distortion_model": "fisheye"},
            False,
            Camera(600, 610, 320, 240, 640, 480, D[:4], "equidistant"),
        ),
        ({"d": D + D[:3]}, False, Camera(600, 610, 320, 240, 640, 480, D + D[:3], "rational_polynomial")),
        ({"distortion_model": "rational_polynomial"}, False, Camera(600, 610, 320, 240, 640, 480, D)),
        ({"k": [*K[:8], 0.0]}, False, Camera(600, 610, 320, 240, 640, 480, D)),
        ({"binning_x": 2, "binning_y": 4}, False, Camera(300, 152.5, 160, 60, 320, 120, D)),
        ({"roi": RegionOfInterest(**WINDOW)}, False, Camera(600, 610, 220, 200, 400, 200, D)),
        (
            {"roi": RegionOfInterest(**WINDOW), "binning_x": 2, "binning_y": 2},
            True,
            Camera(270, 275, 115, 105, 200, 100),
        ),
    ],
)
def test_a_sound_calibration_gives_its_camera_and_no_doubts(changes, rectified, expected):
    assert read_camera(calibration(**changes), expected.width, expected.height, rectified) == (expected, [])


def test_a_smaller_image_scales_the_camera_with_a_warning():
    camera, doubts = read_camera(calibration(), 320, 240, False)
    assert camera == Camera(300, 305, 159.75, 119.75, 320, 240, D)
    assert doubts == ["the calibration is for 640x480 and was scaled to 320x240"]


def test_k_stands_in_for_a_zero_p_with_a_warning():
    camera, (doubt,) = read_camera(calibration(p=[0.0] * 12), 640, 480, True)
    assert camera == Camera(600, 610, 320, 240, 640, 480)
    assert "P is zero" in doubt


def test_a_calibration_labelled_with_another_size_is_doubted():
    _, (doubt,) = read_camera(calibration(width=1920, height=1080), 1920, 1080, False)
    assert "(320, 240) is far from the middle of 1920x1080" in doubt


@pytest.mark.parametrize(
    ("changes", "size", "rectified", "words"),
    [
        ({"k": [0.0] * 9, "p": [0.0] * 12}, (640, 480), False, "not calibrated"),
        ({"k": [0.0] * 9, "p": [0.0] * 12}, (640, 480), True, "not calibrated"),
        ({"k": [math.nan, *K[1:]]}, (640, 480), False, "NaN"),
        ({"k": [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]}, (640, 480), False, "not calibrated"),
        ({"k": [K[0], 0.0, 1e9, *K[3:]]}, (640, 480), False, "not calibrated"),
        ({"k": K[0::3] + K[1::3] + K[2::3]}, (640, 480), False, "transposed"),
        ({"d": [1e30] * 5}, (640, 480), False, "D has a value over"),
        ({"roi": RegionOfInterest(**WINDOW | {"x_offset": 300})}, (400, 200), False, "leaves the calibration's"),
        ({"binning_x": 1000}, (640, 480), False, "must be positive"),
        ({"distortion_model": "bespoke"}, (640, 480), False, "bespoke"),
        ({}, (640, 360), False, "640x360.*640x480"),
        ({"roi": RegionOfInterest(**WINDOW, do_rectify=True)}, (400, 200), True, "do_rectify"),
    ],
)
def test_an_unusable_calibration_is_refused(changes, size, rectified, words):
    with pytest.raises(InputError, match=words):
        read_camera(calibration(**changes), *size, rectified)
