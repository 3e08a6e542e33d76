import json
import subprocess
import sys

import numpy as np
import pytest

from transpose_ros import InputError
from transpose_ros.cli.detect import detect
from transpose_ros.perception.images import read_rgb

FIELDS = {
    "label",
    "score",
    "box",
    "position",
    "orientation",
    "covariance",
    "diameter",
    "size",
    "stem",
    "observation",
    "id",
    "ready",
    "holdup",
    "unseen_for",
    "colours",
}


def test_json_holds_what_python_gives(transpose, shipped, first_frame):
    line = json.loads(transpose("detect", first_frame.path, "--camera", first_frame.calibration, "--json").stdout)
    assert line["image"] == str(first_frame.path)
    assert len(line["fruits"]) == 5
    for printed, fruit in zip(line["fruits"], shipped.estimate(first_frame.rgb, first_frame.camera), strict=True):
        assert set(printed) == FIELDS
        assert printed["position"] == pytest.approx(fruit.position, abs=1e-3)
        assert np.array(printed["covariance"]) == pytest.approx(fruit.covariance, abs=1e-2)


def test_a_bad_file_is_named_and_the_rest_go_on_and_no_picture_is_overwritten(transpose, first_frame, tmp_path):
    (tmp_path / "000.jpg").write_text("not a picture")
    images = tmp_path / "000.jpg", tmp_path / "gone.png", first_frame.path
    result = transpose("detect", *images, "--camera", first_frame.calibration, "--save", tmp_path, status=1)
    assert "000.jpg: not an image" in result.stderr and "gone.png" in result.stderr
    assert result.stdout.count(" apple ") == 5
    assert (tmp_path / "000.jpg").read_text() == "not a picture"
    assert np.abs(read_rgb(tmp_path / "000-2.jpg").astype(int) - first_frame.rgb).max() > 100


def test_photos_keep_their_order_around_bad_ones(transpose, first_frame):
    good = [str(first_frame.path.with_name(f"{number:03d}.jpg")) for number in (30, 0, 50, 0, 10)]
    result = transpose("detect", *good[:2], "gone.png", *good[2:], "--fov", 60, "--json", status=1)
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert [line["image"] for line in lines] == good
    assert lines[0]["fruits"] != lines[1]["fruits"] == lines[3]["fruits"]


@pytest.mark.parametrize(("arguments", "unwanted"), [("detect --help", "scipy"), ("--help", "torch")])
def test_start_up_imports_only_what_it_needs(arguments, unwanted):
    script = f"import sys; sys.modules['{unwanted}'] = None; from transpose_ros.cli.main import main; main()"
    subprocess.run([sys.executable, "-c", script, *arguments.split()], check=True, capture_output=True)


def test_a_field_of_view_gives_the_same_positions_less_surely(transpose, shipped, first_frame):
    degrees = np.degrees(2 * np.arctan(first_frame.camera.width / 2 / first_frame.camera.fx))
    line = json.loads(transpose("detect", first_frame.path, "--fov", degrees, "--json").stdout)
    for printed, fruit in zip(line["fruits"], shipped.estimate(first_frame.rgb, first_frame.camera), strict=True):
        assert printed["position"] == pytest.approx(fruit.position, abs=0.005)
        assert printed["covariance"][2][2] > fruit.covariance[2, 2] + (0.08 * fruit.position[2]) ** 2


@pytest.mark.parametrize(("given", "words"), [({}, "--camera or.*--fov"), ({"camera": "a", "fov": 60}, "both")])
def test_one_lens_is_needed(given, words):
    with pytest.raises(InputError, match=words):
        detect(["a.jpg"], **given)


def test_a_missing_calibration_is_named(transpose, first_frame):
    assert "lens.yaml" in transpose("detect", first_frame.path, "--camera", "lens.yaml", status=1).stderr
