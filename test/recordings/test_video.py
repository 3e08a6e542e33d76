import numpy as np
import pytest

from transpose_ros import Camera
from transpose_ros.perception.errors import InputError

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


@pytest.mark.parametrize(
    ("asked", "words"), [({}, "--camera"), ({"camera": CAMERA, "fixed_frame": "odom"}, "--fixed-frame is for bags")]
)
def test_options_that_do_not_suit_a_video_are_named(write_video, read, asked, words):
    with pytest.raises(InputError, match=words):
        read(write_video(RED), **asked)
