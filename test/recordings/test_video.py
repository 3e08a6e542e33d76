import struct

import numpy as np
import pytest

from transpose_ros import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.photos import FieldOfView

CAMERA = Camera(fx=120, fy=120, cx=64, cy=48, width=128, height=96)
RED = [np.full((48, 64, 3), (200, 0, 0), np.uint8)] * 5
NOISE = list(np.random.default_rng(0).integers(0, 256, (40, 48, 64, 3), np.uint8))


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("b.mp4", "mp4v"), ("c.mkv", "MJPG")])
def test_frames_come_in_rgb_with_their_times_and_a_scaled_camera(write_video, read, name, codec):
    frames = read(write_video(RED, name, codec), camera=CAMERA)
    assert [frame.stamp for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])
    assert frames[0].rgb[9, 9] == pytest.approx((200, 0, 0), abs=10)
    assert frames[0].camera.fx == 60


@pytest.mark.parametrize(("name", "codec"), [("a.avi", "MJPG"), ("b.mp4", "mp4v"), ("c.mkv", "MJPG")])
@pytest.mark.parametrize("kept", [0.002, 0.5])
def test_a_cut_off_video_is_named(write_video, read, name, codec, kept):
    path = write_video(NOISE, name, codec)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"{name} is .*damaged"):
        read(path, camera=CAMERA)


def patched(path, mark, offset, content):
    data = bytearray(path.read_bytes())
    start = data.rindex(mark) + len(mark) + offset
    data[start : start + len(content)] = content
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("turn", "lens", "shape", "red_at", "doubt"),
    [
        ((0, 1, -1, 0), Camera(60, 60, 24, 32, 48, 64), (64, 48), (4, 43), None),
        ((0, 1, -1, 0), FieldOfView(60), (64, 48), (4, 43), None),
        ((0, 1, -1, 0), Camera(60, 60, 32, 24, 64, 48), (48, 64), (4, 4), "as stored, and so are the poses"),
        ((-1, 0, 0, -1), Camera(60, 60, 32, 24, 64, 48), (48, 64), (43, 59), "fits it both ways"),
    ],
)
def test_the_calibration_decides_whether_a_phones_video_is_turned(write_video, read, turn, lens, shape, red_at, doubt):
    corner = np.zeros((48, 64, 3), np.uint8)
    corner[:16, :16, 0] = 255
    matrix = struct.pack(">5i", *(value << 16 for value in (*turn[:2], 0, *turn[2:])))
    (frame,) = read(patched(write_video([corner], "a.mp4", "mp4v"), b"tkhd", 40, matrix), camera=lens)
    assert frame.rgb.shape[:2] == (frame.camera.height, frame.camera.width) == shape and frame.rgb[red_at][0] > 200
    assert [doubt in each.kind for each in frame.doubts] == [True] * bool(doubt)


def test_a_name_that_opencv_cannot_take_is_refused(write_video, read, tmp_path):
    with pytest.raises(InputError, match="valid UTF-8"):
        read(write_video(RED).rename(tmp_path / "p\udce9che.avi"), camera=CAMERA)


def test_frames_at_a_varying_rate_keep_their_own_times(write_video, read):
    path = write_video(RED, "a.mkv", "MJPG")
    block = b"\x81" + struct.pack(">h", 300)  # a block's track, and its milliseconds
    assert path.read_bytes().count(block) == 1
    frames = read(patched(path, block, -2, struct.pack(">h", 230)), camera=CAMERA)
    assert [frame.stamp for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.23, 0.4])


@pytest.mark.parametrize(
    ("name", "codec", "patch"),
    [
        ("trimmed.mp4", "mp4v", (b"elst", 8, struct.pack(">I", 2000))),  # the milliseconds that are to be shown
        ("longer_sound.mkv", "MJPG", (b"\x44\x89\x88", 0, struct.pack(">d", 8000))),  # the duration
    ],
)
def test_a_whole_video_that_states_more_frames_gets_only_a_warning(write_video, read, name, codec, patch):
    *_, before, last = read(patched(write_video(NOISE, name, codec), *patch), camera=FieldOfView(60))
    assert before.doubts == () and "trimmed, has longer sound" in last.doubts[0].kind


@pytest.mark.parametrize(
    ("asked", "words"), [({}, "--camera"), ({"camera": CAMERA, "fixed_frame": "odom"}, "--fixed-frame is for bags")]
)
def test_options_that_do_not_suit_a_video_are_named(write_video, read, asked, words):
    with pytest.raises(InputError, match=words):
        read(write_video(RED), **asked)
