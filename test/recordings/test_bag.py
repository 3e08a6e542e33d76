import shutil
import sqlite3
import tracemalloc
from contextlib import closing
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.photos import FieldOfView
from transpose_ros.recordings.frame import Fault
from transpose_ros.recordings.opening import open_recording
from transpose_ros.recordings.selection import Request

NOISE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)


def places(frames):
    return [frame.kind if isinstance(frame, Fault) else round(frame.camera_pose[0, 3], 6) for frame in frames]


@pytest.mark.parametrize(
    ("storage", "compression", "part"),
    [
        ("mcap", "none", ""),
        ("mcap", "storage", "*.mcap"),
        ("mcap", "message", ""),
        ("sqlite3", "none", ""),
        ("sqlite3", "none", "*.db3"),
        ("sqlite3", "file", ""),
    ],
)
def test_each_storage_gives_the_pixels_stamp_and_calibration(draft, read, storage, compression, part):
    draft.info(0)
    draft.image(0.25, NOISE[..., ::-1].copy(), encoding="bgr8")
    folder = draft.write(storage, compression).rename(draft.folder.with_name("row #3, 50%41 ripe?"))
    (frame,) = read(next(folder.glob(part)) if part else folder)
    assert (frame.rgb == NOISE).all()
    assert (frame.stamp, frame.camera, frame.frame_id) == (draft.epoch + 0.25, draft.camera, "optical")
    assert frame.camera_pose is None and frame.depth is None


def test_bad_images_keep_their_places_among_the_rest(draft, read):
    jpeg = cv2.imencode(".jpg", NOISE)[1].tobytes()
    for seconds, data in enumerate([jpeg, jpeg[:900], jpeg, jpeg]):
        draft.jpeg(seconds, data)
    first, cut_jpeg, cut_message, last = read(draft.write(cut=[2]), camera=draft.camera)
    assert "cut off" in cut_jpeg.detail and "damaged" in cut_message.detail
    assert last.stamp - first.stamp == 3


def test_the_first_calibration_serves_earlier_images_and_later_ones_replace_it(draft, read):
    for seconds in (0, 3, 5):
        draft.image(seconds)
    draft.info(2)
    draft.info(4, replace(draft.camera, fx=70))
    bag = draft.write()
    assert [frame.camera.fx for frame in read(bag)] == [60, 60, 70]
    assert [frame.camera.fx for frame in read(bag, camera=replace(draft.camera, fx=80))] == [80] * 3


def test_a_rectified_topic_takes_the_projection(draft, read):
    draft.info(0)
    draft.image(0, topic="/camera/image_rect")
    bag = draft.write()
    assert [read(bag, rectified=rectified)[0].camera.fx for rectified in (None, False)] == [54, 60]
    assert "rectified" in read(bag, camera=replace(draft.camera, distortion=(0.1, 0, 0, 0)))[0].doubts[0].kind


def test_a_calibration_of_another_shape_is_the_reason(draft, read):
    draft.image(0)
    assert read(draft.write(), camera=replace(draft.camera, width=48))[0].kind == "unusable calibration"


@pytest.mark.parametrize(("lag", "expected"), [(-0.3, 0.15), (0, 0.15), (0.8, 0.15), (1.5, "no camera pose")])
def test_tf_is_interpolated_and_may_come_a_little_late(draft, read, lag, expected):
    draft.image(0.15)
    for seconds in np.arange(-2, 2, 0.1):
        draft.tf(seconds, (seconds, 0, 0), at=seconds + lag)
    assert places(read(draft.write(), camera=draft.camera, fixed_frame="odom")) == [expected]


def test_images_outside_tf_are_skipped_and_static_tf_serves_from_the_start(draft, read):
    for seconds in (0, 1.5, 9):
        draft.image(seconds, frame="/optical")
    for seconds in (1, 2):
        draft.tf(seconds, (seconds, 0, 0), link=("odom", "hand"))
    draft.tf(7, (10, 0, 0), link=("hand", "optical"), topic="/tf_static")
    frames = read(draft.write(), camera=draft.camera, fixed_frame="odom")
    assert places(frames) == ["no camera pose", 11.5, "no camera pose"]
    assert frames[1].frame_id == "odom"


def test_a_missing_frame_is_named_and_can_be_given(draft, read):
    draft.image(0, frame="")
    draft.tf(0, (1, 0, 0))
    draft.tf(0, (np.nan, 0, 0), link=("odom", "broken"))
    bag, request = draft.write(), {"camera": draft.camera, "fixed_frame": "odom"}
    assert "--frame-id" in read(bag, **request)[0].detail
    assert "NaN" in read(bag, **request, frame_id="broken")[0].detail
    assert places(read(bag, **request, frame_id="optical")) == [1]


def test_tf_from_before_a_restart_of_the_clock_is_forgotten(draft, read):
    for start, x in ((0, 1), (5, 2)):
        for seconds in np.arange(0, 4, 0.5):
            draft.tf(seconds, (x, 0, 0), at=start + seconds)
        for seconds in (0.75, 1.75, 2.75):
            draft.image(seconds, at=start + seconds)
    assert places(read(draft.write(), camera=draft.camera, fixed_frame="odom")) == [1, 1, 1, "no camera pose", 2, 2]


def test_depth_is_matched_by_stamp_whenever_it_was_recorded(draft, read):
    for seconds in (1, 2, 3):
        draft.image(seconds)
    draft.depth(0.985, 400, at=0.9)
    draft.depth(1.005, 500, at=1.3)
    draft.depth(2.1, 600)
    draft.depth(3, 700, at=2.5)
    bag = draft.write()
    assert read(bag, camera=draft.camera, depth="/camera/depth", depth_slop=0.2)[1].depth[0, 0] == pytest.approx(0.6)
    late, unmatched, early = read(bag, camera=draft.camera, depth="/camera/depth")
    assert (late.depth[0, 0], early.depth[0, 0]) == pytest.approx((0.5, 0.7))
    assert unmatched.depth is None and "no depth image" in unmatched.doubts[0].kind


def test_compressed_depth_is_read_and_is_not_taken_for_a_second_camera(draft, read):
    png, topic = cv2.imencode(".png", np.full((48, 64), 450, np.uint16))[1], "/camera/depth/compressedDepth"
    draft.image(1)
    draft.jpeg(1, bytes(12) + png.tobytes(), topic, "16UC1; compressedDepth png")
    bag = draft.write()
    assert read(bag, camera=draft.camera)[0].depth is None
    assert read(bag, camera=draft.camera, depth=topic)[0].depth == pytest.approx(np.full((48, 64), 0.45))


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_memory_stays_flat_while_images_wait_in_vain(draft, storage):
    count = 1500
    draft.tf(0, (0, 0, 0))
    for number in range(count):
        draft.image(1 + number / 30, NOISE, at=1 + number / 1e4)
        draft.depth(0, 500, at=1 + number / 1e4)
    with open_recording(draft.write(storage), Request(draft.camera, depth="camera/depth", fixed_frame="odom")) as bag:
        tracemalloc.start()
        skipped = sum(isinstance(frame, Fault) for frame in bag)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
    assert skipped == bag.length == count
    assert peak < count * NOISE.nbytes / 2


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
@pytest.mark.parametrize("kept", [0, 0.001, 0.5, 0.9])
def test_a_cut_off_file_is_named(draft, read, storage, kept):
    for seconds in range(20):
        draft.image(seconds, NOISE)
    (file,) = draft.write(storage).glob("bag.*")
    file.write_bytes(file.read_bytes()[: int(kept * file.stat().st_size)])
    for path in (draft.folder, file):
        with pytest.raises(InputError, match=rf"{path.name} is (damaged|empty)"):
            read(path, camera=draft.camera)


def test_an_empty_bag_and_a_folder_without_one_are_named(draft, read):
    with pytest.raises(InputError, match="holds no messages"):
        read(draft.write())
    (draft.folder / "metadata.yaml").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        read(draft.folder)
    (draft.folder / "metadata.yaml").write_text("[\n" * 5000)
    with pytest.raises(InputError, match="32 levels"):
        read(draft.folder)
    (draft.folder / "metadata.yaml").unlink()
    shutil.copy(draft.folder / "bag.mcap", draft.folder / "another.mcap")
    with pytest.raises(InputError, match="several bags"):
        read(draft.folder)
    for file in draft.folder.iterdir():
        file.unlink()
    with pytest.raises(InputError, match=r"no metadata.yaml, and no .mcap"):
        read(draft.folder)


@pytest.mark.parametrize(("storage", "suffix"), [("mcap", ".mcap"), ("sqlite3", ".db3")])
def test_a_split_bag_is_read_in_order_with_or_without_metadata_and_up_to_damage(draft, read, tmp_path, storage, suffix):
    names = [f"row_{number}{suffix}" for number in (0, 2, 10)]
    draft.folder.mkdir()
    for seconds, name in enumerate(names):
        part = type(draft)(tmp_path / f"part{seconds}")
        part.image(seconds, NOISE)
        part.info(seconds)
        next(part.write(storage).glob(f"*{suffix}")).rename(draft.folder / name)
    metadata = yaml.safe_load((part.folder / "metadata.yaml").read_text())
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = names
    (draft.folder / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    assert [frame.stamp - draft.epoch for frame in read(draft.folder)] == [0, 1, 2]
    (draft.folder / "metadata.yaml").unlink()
    assert [frame.stamp - draft.epoch for frame in read(draft.folder)] == [0, 1, 2]

    last, frames = draft.folder / names[-1], []
    last.write_bytes(last.read_bytes()[:5000])
    with (
        pytest.raises(InputError, match=f"{last.name} is damaged.*recover"),
        open_recording(draft.folder, Request()) as bag,
    ):
        frames.extend(bag)
    assert len(frames) == 2


def test_a_file_of_compressed_messages_asks_for_its_folder(draft, read):
    draft.image(0)
    with pytest.raises(InputError, match="compressed: give the bag's folder"):
        read(draft.write("mcap", "message") / "bag.mcap", camera=draft.camera)


def test_messages_left_in_sqlites_log_are_not_passed_over(draft, read):
    draft.image(0)
    with closing(sqlite3.connect(draft.write("sqlite3") / "bag.db3", isolation_level=None)) as recorder:
        recorder.execute("pragma journal_mode=wal")
        recorder.execute(
            "insert into messages (topic_id, timestamp, data) select topic_id, timestamp, data from messages"
        )
        with pytest.raises(InputError, match=r"bag\.db3-wal .*wal_checkpoint"):
            read(draft.folder, camera=draft.camera)
        recorder.execute("pragma wal_checkpoint(truncate)")
        assert len(read(draft.folder, camera=draft.camera)) == 2


def test_a_field_of_view_serves_a_bag_without_a_calibration(draft, read):
    draft.image(0)
    bag = draft.write()
    with pytest.raises(InputError, match="--fov"):
        read(bag)
    assert read(bag, camera=FieldOfView(90))[0].camera == draft.camera.from_fov(90, 64, 48)


def test_a_right_camera_that_names_the_left_ones_frame_is_moved_by_the_baseline(draft, read):
    draft.info(0, baseline=0.06)
    draft.tf(0, (1, 0, 0))
    draft.image(0, topic="/camera/image_rect")
    bag = draft.write()
    assert places(read(bag, fixed_frame="odom", stereo_frame="left")) == [1.06]
    assert read(bag, stereo_frame="left")[0].mount[0, 3] == pytest.approx(0.06)
    assert "stereo pair" in read(bag)[0].doubts[0].kind
