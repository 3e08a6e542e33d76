import numpy as np
import pytest

from transpose_ros import Camera, InputError
from transpose_ros.perception.geometry import apparent_sizes, half_angles, ray_frames

CALIBRATION = """image_width: 640
image_height: 480
camera_matrix: {rows: 3, cols: 3, data: [5e2, 0, 321.5, 0, 510, 242, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [-0.3, 0.1, 0, 0, 0]}
"""
LENSES = [
    ((), "plumb_bob"),
    ((-0.36, 0.11, 0.001, -0.0005, 0), "plumb_bob"),
    ((0.5, -0.1, 0, 0, 0.01, 0.8, 0, 0), "rational_polynomial"),
    ((-0.02, 0.01, 0, 0), "equidistant"),
    ((0, 0, 0, 0), "equidistant"),
]


@pytest.mark.parametrize(("distortion", "model"), LENSES)
def test_a_sphere_comes_back_from_its_pixels(distortion, model):
    camera = Camera(500, 510, 320, 240, 640, 480, distortion, model)
    rng = np.random.default_rng(0)
    positions = np.column_stack([rng.uniform(-0.5, 0.5, (200, 2)), np.ones(200)]) * rng.uniform(0.1, 3, (200, 1))
    centres = camera.project(positions)
    angles = half_angles(camera, centres, apparent_sizes(camera, positions, np.full(200, 0.08)))
    assert camera.rays(centres) * 0.04 / np.sin(angles)[:, None] == pytest.approx(positions, abs=1e-5)


def test_a_fisheye_maps_angles_to_distances():
    camera = Camera(300, 300, 320, 240, 640, 480, (0, 0, 0, 0), "equidistant")
    assert camera.project([[1, 0, 1]])[0] == pytest.approx([320 + 300 * np.pi / 4, 240])


def test_a_sphere_on_the_axis_has_its_textbook_size():
    size = apparent_sizes(Camera(600, 600, 320, 240, 640, 480), np.array([[0, 0, 0.5]]), np.array([0.6]))
    assert size == pytest.approx([2 * 600 * 0.3 / 0.4], rel=1e-5)


def test_a_ray_frame_looks_along_its_ray():
    frame = ray_frames(np.array([[0.6, 0, 0.8]]))[0]
    assert frame == pytest.approx(np.array([[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]]))


def test_resizing_keeps_the_middle_and_refuses_a_crop():
    camera = Camera(600, 600, 319.5, 239.5, 640, 480)
    assert camera.resized(320, 240) == Camera(300, 300, 159.5, 119.5, 320, 240)
    with pytest.raises(InputError, match=r"640x360.*640x480"):
        camera.resized(640, 360)


@pytest.mark.parametrize("size", [(640, 480), (480, 640)])
def test_a_field_of_view_spans_the_longer_side(size):
    camera = Camera.from_fov(90, *size)
    assert (camera.fx, camera.fy, camera.cx, camera.cy) == pytest.approx((320, 320, *np.subtract(size, 1) / 2))
    assert Camera.from_fov(60, *size).focal_spread == 0.1 < camera.focal_spread == camera.resized(*size).focal_spread
    assert camera.resized(size[0] // 2, size[1] // 2).focal_spread == camera.focal_spread


@pytest.mark.parametrize("degrees", [1.2, 0, 180, np.nan, "70"])
def test_a_field_of_view_that_no_pinhole_has_is_refused(degrees):
    with pytest.raises(InputError, match="in degrees, must be a number from 5 to 120"):
        Camera.from_fov(degrees, 640, 480)


def test_a_scaled_or_off_centre_calibration_is_doubted():
    assert Camera(600, 600, 320, 240, 640, 480).doubts(640, 480) == []
    centre, scale = Camera(600, 600, 320, 240, 1920, 1080).doubts(960, 540)
    assert "(320, 240) is far from the middle" in centre and "scaled to 960x540" in scale


@pytest.mark.parametrize(
    "saved",
    [
        CALIBRATION.encode(),
        CALIBRATION.replace("\n", "\r\n").encode("utf-8-sig"),
        CALIBRATION.encode("utf-16"),
    ],
)
def test_reads_a_calibration(tmp_path, saved):
    (tmp_path / "c.yaml").write_bytes(saved)
    assert Camera.from_yaml(tmp_path / "c.yaml") == Camera(500, 510, 321.5, 242, 640, 480, (-0.3, 0.1, 0, 0, 0))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("image_width", "breadth", "no 'image_width'"),
        ("5e2", "0", "not calibrated"),
        ("5e2", ".nan", "NaN"),
        ("plumb_bob", "omni", "omni"),
        ("0, 0, 1]", "0, 0]", "camera_matrix has 8 numbers, and needs 9"),
        (CALIBRATION, "", "no named fields"),
    ],
)
def test_a_bad_calibration_is_refused_with_its_cause(tmp_path, old, new, cause):
    (tmp_path / "c.yaml").write_text(CALIBRATION.replace(old, new))
    with pytest.raises(InputError, match=cause):
        Camera.from_yaml(tmp_path / "c.yaml")
