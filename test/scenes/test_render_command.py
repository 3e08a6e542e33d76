"""`transpose render`, judged by the files that it writes."""

import json

import cv2
import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from transpose_ros.cli.render import render
from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.species import SPECIES
from transpose_ros.scenes import dataset

FRAMES = 24


def read_json(path):
    return json.loads(path.read_text())


def read_image(path):
    return cv2.imread(str(path), cv2.IMREAD_UNCHANGED)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bop")
    render(folder, frames=FRAMES, seed=7, size="200x150")
    return folder


@pytest.fixture(scope="module")
def fruits(out):
    """All that the files say of each fruit."""
    scene = out / "000000"
    cameras, poses, infos = (read_json(scene / f"scene_{name}.json") for name in ("camera", "gt", "gt_info"))
    found = []
    for key, camera in cameras.items():
        depth = read_image(scene / "depth" / f"{int(key):06d}.png") * camera["depth_scale"]
        for index, (pose, info) in enumerate(zip(poses[key], infos[key], strict=True)):
            masks = {n: read_image(scene / n / f"{int(key):06d}_{index:06d}.png") > 0 for n in ("mask", "mask_visib")}
            found.append(pose | info | masks | {"depth": depth, "K": np.reshape(camera["cam_K"], (3, 3))})
    assert {fruit["obj_id"] for fruit in found} == {1, 2, 3, 4, 5}
    return found


def model_points(out, fruit):
    """The class's model, stretched to this fruit's extents, in the optical frame."""
    model = trimesh.load(out / "models" / f"obj_{fruit['obj_id']:06d}.ply")
    points = model.vertices * fruit["extents"] / model.extents
    return points @ np.reshape(fruit["cam_R_m2c"], (3, 3)).T + fruit["cam_t_m2c"]


def test_the_folder_has_bops_layout(out):
    assert sorted(path.name for path in out.iterdir()) == ["000000", "models"]
    assert sorted(path.name for path in (out / "000000/rgb").iterdir()) == [f"{n:06d}.jpg" for n in range(FRAMES)]
    assert read_image(out / "000000/rgb/000000.jpg").shape == (150, 200, 3)
    assert read_image(out / "000000/depth/000000.png").dtype == np.uint16
    info = read_json(out / "models/models_info.json")
    for number, species in enumerate(SPECIES, 1):
        model = trimesh.load(out / "models" / f"obj_{number:06d}.ply")
        assert np.cbrt(6 * model.volume / np.pi) == pytest.approx(1000 * species.diameter, rel=1e-3)
        assert info[str(number)]["size_z"] == pytest.approx(model.extents[2], rel=1e-4)
        assert ("symmetries_continuous" in info[str(number)]) == species.symmetric


def test_poses_reproject_onto_the_masks(out, fruits):
    for fruit in fruits:
        rotation = np.reshape(fruit["cam_R_m2c"], (3, 3))
        assert rotation @ rotation.T == pytest.approx(np.eye(3), abs=1e-9)
        assert np.linalg.det(rotation) > 0
        projected = model_points(out, fruit) @ fruit["K"].T
        pixels = projected[:, :2] / projected[:, 2:]
        x, y, width, height = fruit["bbox_obj"]
        slack = 1 + 0.15 * max(width, height)  # no fruit has just the model's shape
        assert [*pixels.min(axis=0), *pixels.max(axis=0)] == pytest.approx([x, y, x + width, y + height], abs=slack)
        assert KDTree(pixels).query(np.argwhere(fruit["mask"])[:, ::-1])[0].max() < slack


def test_depth_lies_on_the_posed_model(out, fruits):
    gaps = []
    for fruit in fruits:
        rows, columns = np.nonzero(fruit["mask_visib"])
        rays = np.column_stack([columns, rows, np.ones(len(rows))]) @ np.linalg.inv(fruit["K"]).T
        distances, _ = KDTree(model_points(out, fruit)).query(rays * fruit["depth"][rows, columns, None])
        gaps.append(np.median(distances) / fruit["diameter"])
    assert np.median(gaps) < 0.04
    assert max(gaps) < 0.15


def test_counts_and_boxes_match_the_masks(fruits):
    for fruit in fruits:
        visible = np.argwhere(fruit["mask_visib"])[:, ::-1]
        assert not (fruit["mask_visib"] & ~fruit["mask"]).any()
        assert 0 < len(visible) == fruit["px_count_visib"] <= fruit["mask"].sum() <= fruit["px_count_all"]
        assert fruit["visib_fract"] == pytest.approx(len(visible) / fruit["px_count_all"])
        assert fruit["bbox_visib"] == [*visible.min(axis=0), *np.ptp(visible, axis=0) + 1]
    shares = [fruit["visib_fract"] for fruit in fruits]
    assert min(shares) < 0.5 < max(shares) == 1


def test_workers_do_not_change_the_files_and_scenes_split(tmp_path, monkeypatch):
    render(tmp_path / "one", frames=3, size="96x72")
    render(tmp_path / "two", frames=3, size="96x72", workers=2)
    assert contents(tmp_path / "one") == contents(tmp_path / "two")
    monkeypatch.setattr(dataset, "FRAMES_PER_SCENE", 2)
    render(tmp_path / "split", frames=3, size="96x72")
    assert read_json(tmp_path / "split/000001/scene_gt.json") == {
        "0": read_json(tmp_path / "one/000000/scene_gt.json")["2"]
    }
    assert contents(tmp_path / "split")["000001/rgb/000000.jpg"] == contents(tmp_path / "one")["000000/rgb/000002.jpg"]


def test_a_clip_moves_the_camera_towards_still_fruit(tmp_path):
    render(tmp_path, frames=3, size="160x120", clip=True)
    truth = read_json(tmp_path / "truth.json")
    camera = Camera.from_yaml(tmp_path / "camera.yaml")
    poses = np.array([frame["camera_pose"] for frame in truth])
    assert [frame["stamp"] for frame in truth] == [0, 2.9, 5.8]
    assert np.linalg.norm(poses[-1][:3, 3] - poses[1][:3, 3]) == pytest.approx(0.15, abs=0.005)
    assert poses[0][:3, 1] == pytest.approx([0, 0, -1])
    in_world = [[pose @ [*f["position"], 1] for f in frame["fruits"]] for pose, frame in zip(poses, truth, strict=True)]
    assert len(in_world[0]) > 1
    assert all(np.abs(np.array(in_world[0]) - place).max(axis=1).min() < 1e-5 for place in in_world[1] + in_world[2])
    assert read_image(tmp_path / truth[-1]["image"]).shape == (camera.height, camera.width, 3)


def test_a_folder_in_use_is_refused_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("keep")
    with pytest.raises(InputError, match="not empty"):
        render(tmp_path)
    with pytest.raises(InputError, match="cannot make the folder"):
        render(tmp_path / "notes.txt")
    assert contents(tmp_path) == {"notes.txt": b"keep"}


@pytest.mark.parametrize("size", ["640", "640x", "0x0", "10x480", "640x99999"])
def test_a_bad_size_is_refused(tmp_path, size):
    with pytest.raises(InputError, match="--size"):
        render(tmp_path, size=size)


@pytest.mark.parametrize(
    "options", [{"objects": [1]}, {"clip": True, "lead": "lemon"}, {"models": "m", "smallest": 40}]
)
def test_an_option_that_would_have_no_effect_is_refused(tmp_path, options):
    with pytest.raises(InputError, match="--models"):
        render(tmp_path, **options)


@pytest.mark.parametrize("option", ["assets", "backgrounds", "peel"])
def test_a_missing_folder_of_pictures_is_refused_before_anything_is_written(tmp_path, option):
    with pytest.raises(InputError, match="absent"):
        render(tmp_path / "out", **{option: tmp_path / "absent"})
    assert not (tmp_path / "out").exists()
