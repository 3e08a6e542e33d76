import json
import shutil

import cv2
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from transpose_ros import InputError
from transpose_ros.cli.render import render
from transpose_ros.cli.rigid import rigid
from transpose_ros.evaluation.rigid import judged
from transpose_ros.scenes.meshes import read_objects
from transpose_ros.training.fusion.rigid import borrowed, read_instances

HALF_TURN = np.diag([-1.0, -1, 1, 1])


@pytest.fixture(scope="module")
def bop(tmp_path_factory):
    """Two bricks of 200 mm, of which the second is listed as symmetric."""
    folder = tmp_path_factory.mktemp("bop")
    (folder / "models").mkdir()
    for number in (4, 7):
        trimesh.creation.box((160, 96, 72)).subdivide().export(folder / f"models/obj_{number:06}.ply")
    infos = {4: {"diameter": 200}, 7: {"diameter": 200, "symmetries_discrete": [HALF_TURN.ravel().tolist()]}}
    (folder / "models/models_info.json").write_text(json.dumps(infos))
    for seed, split in enumerate(("train", "test")):
        render(folder / split, frames=6, seed=seed, size="160x128", models=folder / "models")
    return folder


@pytest.fixture(scope="module")
def instances(bop):
    return read_instances(bop / "test", read_objects(bop / "models"))


def test_points_from_the_mesh_lie_where_the_renderer_saw_them(instances):
    assert [each.thing.id for each in instances] == [4, 7] * 3
    for each in instances:
        relief = each.subject_with_relief().relief.astype(float)
        depth = cv2.imread(str(each.scene / f"depth/{each.frame:06}.png"), -1) * 0.0002
        assert np.isfinite(relief).sum() > 200 and np.nanmedian(np.abs(relief * 0.2 + each.position[2] - depth)) < 3e-4


@pytest.mark.parametrize(("metres", "passed"), [(0.003, 7), (0.009, 6), (0.019, 5), (0.03, 3), (np.nan, 0)])
def test_each_measure_has_its_threshold(instances, metres, passed):
    each = instances[0]
    results = judged(each, each.rotation, each.position * (1 + metres / np.linalg.norm(each.position)))
    assert sum(results.values()) == passed


def test_a_half_turn_passes_only_for_an_object_that_is_listed_as_symmetric(instances):
    plain, symmetric = (judged(each, each.rotation @ HALF_TURN[:3, :3], each.position) for each in instances[:2])
    assert not any(plain.values()) and all(symmetric.values())
    each = instances[0]
    tilted = judged(each, Rotation.from_euler("x", 3, degrees=True).as_matrix() @ each.rotation, each.position)
    assert (tilted["2 deg 2 cm"], tilted["5 deg 5 cm"]) == (False, True)


def test_a_pose_that_is_no_number_is_refused_by_name(bop, tmp_path):
    scene = shutil.copytree(bop / "test/000000", tmp_path / "000000")
    poses = json.loads((scene / "scene_gt.json").read_text())
    poses["0"][0]["cam_t_m2c"][2] = float("nan")
    (scene / "scene_gt.json").write_text(json.dumps(poses))
    with pytest.raises(InputError, match="cam_t_m2c"):
        read_instances(tmp_path, read_objects(bop / "models"))


def test_borrowed_frames_are_never_scored(instances):
    assert [[each.frame for each in part] for part in borrowed(instances, 0.34)] == [[2, 5], [0, 1, 3, 4]]


def test_the_paper_configuration_trains_through_the_solver_and_is_scored(bop, tmp_path, capsys):
    rigid(bop, tmp_path, config="paper", steps=2, batch=2, as_json=True)
    table = json.loads(capsys.readouterr().out)[str(bop / "test")]
    assert list(table) == ["4", "7", "mean"] and table["mean"]["poses"] == 6 and len(table["4"]) == 8
    with pytest.raises(InputError, match="--object"):
        rigid(bop, tmp_path, objects=[7], minutes=0)


@pytest.mark.parametrize(("options", "cause"), [({"objects": [5]}, r"not \[5\]"), ({"train": ["test"]}, "both")])
def test_a_wrong_request_is_refused(bop, tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        rigid(
            bop,
            tmp_path,
            **{key: [bop / each if key == "train" else each for each in value] for key, value in options.items()},
        )
