"""One camera, as each tool writes it and as editors save it."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from transpose_ros import Camera, InputError

CAMERA = Camera(500, 510, 321.5, 242, 640, 480, (-0.3, 0.1, 0.002, -1e-05, 0))
FISHEYE = replace(CAMERA, distortion=CAMERA.distortion[:4], distortion_model="equidistant")
RATIONAL = replace(CAMERA, distortion=(*CAMERA.distortion, 0.2, 0, 0), distortion_model="rational_polynomial")
K, D = [500, 0, 321.5, 0, 510, 242, 0, 0, 1], "-0.3, 0.1, 0.002, -1e-05"

ROS = f"""image_width: 640
image_height: 480
camera_matrix:
  rows: 3
  cols: 3
  data: {K}
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [{D}, 0]
"""
ECHO = "\n".join(
    ["header:", "  frame_id: optical", "height: 480", "width: 640", "distortion_model: plumb_bob"]
    + [line for name, row in (("d", CAMERA.distortion), ("k", K)) for line in (f"{name}:", *(f"- {x}" for x in row))]
    + ["binning_x: 0", "roi:", "  x_offset: 0", "  y_offset: 0", "  height: 0", "  width: 0", "---", ""]
)
KALIBR = f"""cam0:
  camera_model: pinhole
  distortion_coeffs: [{D}]
  distortion_model: equidistant
  intrinsics: [500, 510, 321.5, 242]
  resolution: [640, 480]
"""
OST = """# oST version 5.0 parameters

[image]

width
640

height
480

[narrow_stereo]

camera matrix
500.000000 0.000000 321.500000
0.000000 510.000000 242.000000
0.000000 0.000000 1.000000

distortion
-0.300000 0.100000 0.002000 -0.000010 0.000000

projection
450.0 0.0 320.0 0.0
0.0 450.0 240.0 0.0
0.0 0.0 1.0 0.0
"""
TYPED = f"K: {np.reshape(K, (3, 3)).tolist()}\nD: [{D}, 0]\nwidth: '640'\nheight: 480.0\n"


@pytest.fixture
def read(tmp_path):
    def camera(content):
        (tmp_path / "c.yaml").write_bytes(content if isinstance(content, bytes) else content.encode())
        return Camera.from_yaml(tmp_path / "c.yaml")

    return camera


@pytest.mark.parametrize(
    ("text", "camera"),
    [
        (ROS, CAMERA),
        (ROS.replace("  ", "\t").replace(": ", ":\t").replace("\n", " \t\n"), CAMERA),
        (ROS.replace(" ", "\N{NO-BREAK SPACE}").replace("plumb_bob", "Plumb_Bob"), CAMERA),
        (ROS.replace("cols: 5", "cols: 8").replace(", 0]", ", 0, 0.2, 0, 0]"), RATIONAL),
        (ROS.replace("plumb_bob", "fisheye"), FISHEYE),
        (ECHO * 3, CAMERA),
        (
            ECHO.replace("x_offset: 0", "x_offset: 40").replace("  width: 0", "  width: 560"),
            replace(CAMERA, cx=281.5, width=560),
        ),
        (KALIBR, FISHEYE),
        (KALIBR.replace("equidistant", "radtan"), replace(FISHEYE, distortion_model="plumb_bob")),
        (OST, CAMERA),
        (TYPED, CAMERA),
        (TYPED.replace(f"D: [{D}, 0]\n", ""), replace(CAMERA, distortion=())),
    ],
)
def test_each_format_gives_its_camera_however_it_was_saved(read, text, camera):
    windows = f"# Kamera für Äpfel\n{text}".replace("\n", "\r\n")
    assert {read(text), read(windows.encode("utf-8-sig")), read(windows.encode("utf-16"))} == {camera}


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
@pytest.mark.parametrize("camera", [CAMERA, FISHEYE, RATIONAL])
def test_what_opencv_writes_is_read(tmp_path, suffix, camera):
    storage = cv2.FileStorage(str(tmp_path / f"c{suffix}"), cv2.FILE_STORAGE_WRITE)
    fields = {"image_width": 640, "image_height": 480, "fisheye_model": int(camera is FISHEYE)}
    for name, value in (fields | {"camera_matrix": camera.matrix, "distCoeffs": np.array([camera.distortion])}).items():
        storage.write(name, value)
    storage.release()
    assert Camera.from_yaml(tmp_path / f"c{suffix}") == camera


def test_the_header_and_tags_of_opencv_4_are_passed_over(read):
    assert read("%YAML:1.0\n---\n" + ROS.replace("matrix:", "matrix: !!opencv-matrix")) == CAMERA


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (ROS.replace(str(K), str(CAMERA.matrix.T.ravel().tolist())), "MATLAB"),
        (ROS.replace("321.5", "321,5"), "point, not a comma"),
        (ROS.replace("-0.3", "-0,3"), "distortion_coefficients has 6 numbers"),
        (ROS[: ROS.index("distortion_coefficients")], "no 'distortion_coefficients'"),
        (TYPED.replace("D:", "lens_distortion:"), "no 'distortion_coefficients'"),
        (TYPED.replace(f"{D}, 0", D), "two kinds of lens"),
        (ROS + "image_width: 1280", "'image_width' on line 1 is given again"),
        (ROS.replace("500", "3.6"), "pixels, not millimetres"),
        (ROS.replace("640", "640.5"), "whole pixels"),
        (ROS.replace("  cols: 3", " cols: 3"), "line 5"),
        (f"# Äpfel\n{ROS}".encode("cp1252"), "save it as UTF-8"),
        (ECHO + ECHO.replace("500", "520"), "2 different calibrations"),
        (OST + OST.replace("500", "520"), "2 different calibrations"),
        (KALIBR + KALIBR.replace("cam0", "cam1").replace("500", "520"), "2 different calibrations"),
        (KALIBR.replace("pinhole", "omni"), "'omni'"),
        ("<opencv_storage><image_width>", "no element found"),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused_with_its_cause(read, content, cause):
    with pytest.raises(InputError, match=f"c.yaml: .*{cause}"):
        read(content)


def test_no_damage_gives_anything_but_a_camera_or_a_refusal(read):
    rng, refused = np.random.default_rng(0), 0
    words = ["", "[", "]", "{}", ": ", "- ", "\n", "*a", "&a ", "!!x ", "1e999", "nan", "\0", "? ", "---\n", "9" * 400]
    for text in (ROS, ECHO, KALIBR, OST, TYPED) * 200:
        at = rng.integers(len(text))
        try:
            assert read(text[:at] + words[rng.integers(len(words))] + text[at + rng.choice([0, 3, 999]) :]).focal > 0
        except InputError as error:
            refused += "c.yaml" in str(error)
    assert refused > 500
