"""Each format is written here from one pose that was worked out on paper."""

import json

import cv2
import numpy as np
import pytest
from scipy.io import savemat
from scipy.spatial.transform import Rotation

from transpose_ros.datasets.opening import read_sets
from transpose_ros.perception.errors import InputError
from transpose_ros.training.batches import Folders, Mix

MATRIX = np.array([[600.0, 0, 320], [0, 600, 240], [0, 0, 1]])
QUARTER = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


def image(path, pixels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    cv2.imwrite(str(path), np.zeros((480, 640, 3), np.uint8) if pixels is None else pixels)


def depth(steps):
    return np.full((480, 640), steps, np.uint16)


def ycb_video(folder):
    label = np.zeros((480, 640), np.uint8)
    label[200:260, 250:400] = 10
    for kind, pixels in (("color", None), ("depth", depth(5000)), ("label", label)):
        image(folder / f"data/0050/000001-{kind}.png", pixels)
    poses = np.dstack([np.eye(3, 4), np.column_stack([QUARTER, (0, 0, 0.5)])])
    meta = {"cls_indexes": [[2], [10]], "poses": poses, "intrinsic_matrix": MATRIX, "factor_depth": 10000}
    savemat(folder / "data/0050/000001-meta.mat", meta)


def bop(folder, name="ycbv"):
    scene = folder / name / "test/000050"
    image(scene / "rgb/000001.png")
    image(scene / "depth/000001.png", depth(5000))
    origin = np.array([0, 0, 500]) + QUARTER @ (18.7, -12.1, 1.4)  # BOP moved it to the middle of the scan's box
    files = {
        "camera": {"cam_K": MATRIX.ravel().tolist(), "depth_scale": 0.1},
        "gt": [{"obj_id": 10, "cam_R_m2c": QUARTER.ravel().tolist(), "cam_t_m2c": origin.tolist()}],
        "gt_info": [{"bbox_visib": [250, 200, 150, 60], "visib_fract": 1.0}],
    }
    for kind, entry in files.items():
        (scene / f"scene_{kind}.json").write_text(json.dumps({"1": entry}))


def kitti(folder):
    image(folder / "image/drive_sync_image_05_image_02.png")
    image(folder / "groundtruth_depth/drive_sync_groundtruth_depth_05_image_02.png", depth(128))
    (folder / "intrinsics").mkdir()
    (folder / "intrinsics/drive_sync_image_05_image_02.txt").write_text(" ".join(map(str, MATRIX.ravel())))


def depth_list(folder):
    image(folder / "rgb/5.png")
    image(folder / "depth/5.png", depth(128))
    files = [{"cam_in": [600, 600, 320, 240], "rgb": "rgb/5.png", "depth": "depth/5.png", "depth_scale": 256.0}]
    (folder / "test_annotations.json").write_text(json.dumps({"files": files}))


def positions(folder):
    image(folder / "a.png")
    image(folder / "z.png", depth(500))
    fruit = {"class": "apple", "box_xyxy": [275, 195, 365, 285], "centre_m": [0, 0, 0.5], "diameter_m": None}
    frame = {"image": "a.png", "K": [600, 600, 320, 240], "depth": "z.png", "fruits": [fruit]}
    (folder / "frames.json").write_text(json.dumps([frame]))


def fruity(folder, looking=-90):
    """The rig stands at x = 1 and then 1.5, and looks along -x at an orange at x = 0.5."""
    turn = Rotation.from_euler("y", looking, degrees=True).as_quat()
    for number in (9, 10):
        image(folder / f"Orange/rgb/{number}.png")
        image(folder / f"Orange/depth/{number}.png", depth(500))
    rows = ["qx,qy,qz,qw,tx,ty,tz", *(",".join(map(str, [*turn, x, 0, 2])) for x in (1, 1.5))]
    (folder / "Orange/Poses.csv").write_text("\ufeff" + "\r\n".join(rows))
    (folder / "Fruit_Pose.csv").write_text("0,0,0,1,9,9,9\n" * 4 + "0,0,0,1,0.5,0,2\n")


@pytest.mark.parametrize("write", [ycb_video, bop, kitti, depth_list, positions, fruity])
def test_every_format_gives_metres_and_can_be_trained_on(tmp_path, write):
    write(tmp_path)
    frame = read_sets([tmp_path])[0]
    assert frame.depth(frame.rgb())[5, 5] == pytest.approx(0.5)
    assert frame.matrix == pytest.approx(MATRIX, abs=9 if write is fruity else 0)
    assert frame.positions == pytest.approx(np.tile([0, 0, 0.5], (write not in (kitti, depth_list), 1)), abs=0.003)
    batch = next(Mix(Folders([tmp_path]).read(), 4).batches(0, 0, 1))
    assert batch.depth[..., 0].isfinite().any()
    assert batch.fruits.size.isfinite().all()


def test_both_layouts_of_ycb_give_the_banana_in_our_frame(tmp_path):
    ycb_video(tmp_path / "a")
    bop(tmp_path / "b")
    own, bops = read_sets([tmp_path / "a", tmp_path / "b"])
    assert own.labels.tolist() == bops.labels.tolist() == [2]
    assert own.boxes.tolist() == bops.boxes.tolist() == [[250, 200, 400, 260]]
    assert own.positions == pytest.approx(bops.positions, abs=2e-4) and own.rotations == pytest.approx(bops.rotations)
    assert own.rotations[0] @ own.rotations[0].T == pytest.approx(np.eye(3), abs=1e-3)
    assert np.linalg.det(own.rotations[0]) > 0 and own.rotations[0, 0, 2] < -0.9  # its stalk is at the scan's +y


def test_another_sets_objects_are_no_fruit_until_they_are_named_and_never_have_a_stem(tmp_path):
    bop(tmp_path, "lmo")
    assert read_sets([tmp_path])[0].empty
    (frame,) = read_sets([tmp_path], renames={"10": "apple"})
    assert frame.labels.tolist() == [0] and np.isnan(frame.rotations).all() and np.isfinite(frame.positions).all()


def test_fruity_frames_go_in_the_order_of_their_numbers_and_are_checked_by_reprojection(tmp_path):
    fruity(tmp_path)
    near, far = read_sets([tmp_path])
    assert (near.path.stem, far.path.stem, far.positions[0, 2]) == ("9", "10", pytest.approx(1))
    assert far.boxes[0] == pytest.approx(np.array([325.5, 231.8] * 2) + 22 * np.array([-1, -1, 1, 1]), abs=1.5)

    fruity(tmp_path, looking=0)
    with pytest.raises(InputError, match="hand_eye"):
        read_sets([tmp_path])
    (tmp_path / "hand_eye.csv").write_text("0,-1,0,1,0,0,0")
    assert read_sets([tmp_path])[0].positions[0] == pytest.approx([0, 0, 0.5])
