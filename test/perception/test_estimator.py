import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest

from transpose_ros import Camera, InputError, PoseEstimator
from transpose_ros.perception.drawing import annotate
from transpose_ros.perception.errors import ModelError
from transpose_ros.perception.model import shipped_model


def positions(fruits):
    return np.array(sorted(fruit.position.tolist() for fruit in fruits))


def test_finds_the_clips_apples_inside_their_ellipsoids(shipped, first_frame):
    fruits = shipped.estimate(first_frame.rgb, first_frame.camera)
    assert [fruit.label for fruit in fruits] == ["apple"] * len(first_frame.fruits)
    for truth in first_frame.fruits:
        misses = [(fruit.position - truth["position"], fruit.covariance[:3, :3]) for fruit in fruits]
        assert min(miss @ np.linalg.solve(covariance, miss) for miss, covariance in misses) < 7.815


def test_a_fruit_that_was_not_oriented_has_no_stem(shipped, first_frame):
    fruits = shipped.estimate(first_frame.rgb, first_frame.camera, oriented=False)
    assert [fruit.stem is None for fruit in fruits] == [True] * 5


def test_a_larger_copy_and_a_view_in_memory_give_the_same_poses(shipped, first_frame):
    expected = positions(shipped.estimate(first_frame.rgb, first_frame.camera))
    large = cv2.resize(first_frame.rgb, None, fx=4, fy=4, interpolation=cv2.INTER_NEAREST)
    for rgb in (large, large[..., ::-1].copy()[..., ::-1], np.asfortranarray(first_frame.rgb)):
        assert positions(shipped.estimate(rgb, first_frame.camera)) == pytest.approx(expected, abs=1e-3)


def test_plain_and_noisy_images_of_any_shape_hold_no_fruit(shipped):
    rng = np.random.default_rng(0)
    for height, width in [(1, 1), (2, 3000), (3000, 2), (480, 640), *rng.integers(2, 900, (6, 2)).tolist()]:
        camera = Camera(500, 500, width / 2, height / 2, width, height)
        for rgb in (np.full((height, width, 3), rng.integers(256)), rng.integers(0, 256, (height, width, 3))):
            assert shipped.estimate(rgb.astype(np.uint8), camera) == []


def test_no_calibration_or_depth_however_wild_gives_a_crash_or_a_broken_pose(shipped, first_frame):
    rng, poses = np.random.default_rng(0), 0
    for _ in range(60):
        model, count = [("plumb_bob", 5), ("rational_polynomial", 8), ("equidistant", 4)][rng.integers(3)]
        wild = rng.choice([0.3, 3, 30])
        fx, fy, cx, cy = np.array([600, 600, 320, 240]) * 10 ** rng.normal(0, wild, 4)
        camera = Camera(fx, fy, cx, cy, 640, 480, rng.normal(0, wild, count) * rng.integers(2), model)
        depth = rng.choice([0, np.nan, np.inf, -1, 1e-30, 0.5, 1e30], (480, 640)) if rng.integers(2) else None
        fruits = shipped.estimate(first_frame.rgb, camera, depth)
        assert annotate(first_frame.rgb, fruits, camera).shape == (480, 640, 3)
        for fruit in fruits:
            assert np.isfinite([*fruit.position, *fruit.size, *fruit.covariance.flat]).all()
            assert fruit.position[2] > 0 and np.linalg.norm(fruit.orientation) == pytest.approx(1)
        poses += len(fruits)
    assert poses > 10


@pytest.mark.parametrize(
    ("rgb", "depth", "cause"),
    [
        (None, None, "NoneType"),
        (np.zeros((480, 640, 3)), None, "float64"),
        (np.zeros((480, 640), np.uint8), None, r"\(480, 640\)"),
        (np.zeros((0, 0, 3), np.uint8), None, r"\(0, 0, 3\)"),
        (np.zeros((640, 480, 3), np.uint8), None, "480x640 but the calibration"),
        (np.zeros((480, 640, 3), np.uint8), np.zeros((480, 640), np.uint16), "metres.*uint16"),
        (np.zeros((480, 640, 3), np.uint8), np.zeros((240, 320)), r"\(240, 320\)"),
    ],
)
def test_bad_input_is_refused_with_its_cause(shipped, first_frame, rgb, depth, cause):
    with pytest.raises(InputError, match=cause):
        shipped.estimate(rgb, first_frame.camera, depth)


@pytest.mark.parametrize(
    "option",
    [{"device": "gpu"}, {"min_score": 50}, {"min_score": np.nan}, {"threads": 0}, {"crops": -1}, {"crops": 1.5}],
)
def test_a_bad_option_is_refused_by_name(option):
    with pytest.raises(InputError, match=next(iter(option))):
        PoseEstimator(**option)


def test_without_a_gpu_auto_says_so_and_cuda_fails_and_torch_stays_out(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = """import sys; from transpose_ros import PoseEstimator
print(PoseEstimator().device_note, 'torch' in sys.modules); PoseEstimator(device='cuda')"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    cause = result.stdout.removeprefix("running on the CPU: ").removesuffix(" False\n")
    assert "driver" in cause or "provider" in cause
    assert f"DeviceError: cannot run on CUDA: {cause}." in result.stderr


def edited(**fields):
    return lambda data: json.dumps(json.loads(data) | fields).encode()


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("manifest.json", edited(format_version=2), "newer"),
        ("manifest.json", edited(min_score=-1), "positive"),
        ("manifest.json", edited(species=[]), "5 classes"),
        ("manifest.json", lambda data: data.replace(b"0.075", b"75"), "metres"),
        ("manifest.json", lambda data: data[:50], "manifest.json"),
        ("transpose.onnx", lambda data: data[:5000], "transpose.onnx"),
        ("fusionnet.onnx", lambda data: data[:5000], "fusionnet.onnx"),
    ],
)
def test_a_damaged_model_is_refused_with_its_cause(tmp_path, name, damage, cause):
    folder = shutil.copytree(shipped_model(), tmp_path / "model")
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(ModelError, match=cause):
        PoseEstimator(folder)


def test_a_model_without_fusionnet_gives_transposes_poses(tmp_path, first_frame):
    folder = shutil.copytree(shipped_model(), tmp_path / "model", ignore=shutil.ignore_patterns("fusionnet.*"))
    fields = json.loads((folder / "manifest.json").read_text())
    del fields["second_look"]
    (folder / "manifest.json").write_text(json.dumps(fields))
    old, off = (
        each.estimate(first_frame.rgb, first_frame.camera) for each in (PoseEstimator(folder), PoseEstimator(crops=0))
    )
    assert len(old) == 5 and positions(old) == pytest.approx(positions(off))


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=r"no model at .*nowhere"):
        PoseEstimator(tmp_path / "nowhere")
