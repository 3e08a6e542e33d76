import json
import shutil

import cv2
import pytest


def test_the_shipped_model_is_right_on_fresh_renders(transpose, render_folder, tmp_path):
    figures = json.loads(transpose("evaluate", render_folder, "--json", "--out", tmp_path).stdout)
    pose = figures["pose"]["all"]
    assert figures["images"]["all"]["images"] == 16 and pose["found"] > 0.6 and pose["in95"] > 0.85
    assert figures["detection"]["all"]["ap50"] > 0.6 and figures["depth"]["on fruit, sizes given"]["abs_rel"] < 0.15
    for rule in ("fused", "transformer", "depth"):
        assert figures["position from"][rule]["error, sizes given"] == pytest.approx(0, abs=0.08)
    assert json.loads((tmp_path / "figures.json").read_text()) == figures
    assert all(cv2.imread(str(tmp_path / name)).std() > 10 for name in ("curves.png", "worst.jpg"))
    assert "--overwrite" in transpose("evaluate", render_folder, "--out", tmp_path, status=1).stderr


def test_the_second_look_sharpens_the_stems(transpose, tmp_path):
    transpose("render", tmp_path, "--frames", 48, "--seed", 11, "--workers", 2)  # enough for a steady median
    alone, twice = (
        json.loads(transpose("evaluate", tmp_path, "--json", "--crops", n).stdout)["pose"]["all"] for n in (0, 100)
    )
    assert twice["shown_stem_degrees"] < min(16, 0.7 * alone["shown_stem_degrees"]) and twice["orientation_in95"] > 0.85


def test_boxes_alone_give_detection_alone_and_a_bad_image_is_named(transpose, photo_folder, tmp_path):
    folder = shutil.copytree(photo_folder, tmp_path / "$x^{$")
    (folder / "images/3.jpg").write_text("damaged")
    result = transpose("evaluate", folder, "--out", tmp_path / "report", status=1)
    assert "3.jpg" in result.stderr and "ap50" in result.stdout
    figures = json.loads((tmp_path / "report/figures.json").read_text())
    assert list(figures) == ["images", "detection"] and figures["images"]["all"]["images"] == 15
