"""One real node, and one camera after another: encodings, calibrations, frame names and stamps."""

import array
import itertools
import os
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import Image, RegionOfInterest
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from transpose_ros.perception.camera import Camera
from transpose_ros.ros.client import FRAME, header_of, info_message, raw_message, time_at
from transpose_ros.ros.frame_names import POOL

RED, RED_YUV = (200, 30, 20), {"Y": 85, "U": 98, "V": 203}
WIDTH, HEIGHT = 16, 12


@pytest.fixture(scope="module")
def pair(running):
    outputs = ("fruit_poses", "fruit_detections", "fruit_image", "/tf", "/diagnostics")
    with running("-p", "threads:=2", outputs=outputs) as (node, client):
        yield node, client
        assert "Traceback" not in node.log


@pytest.fixture
def client(pair):
    return pair[1]


@pytest.fixture
def setting(client, change):
    """Sets a parameter for one test."""
    defaults = {}

    def set_for_now(name, value, default="auto"):
        defaults[name] = default
        assert change(client, name, value).successful

    yield set_for_now
    assert all(change(client, *each).successful for each in defaults.items())


@pytest.fixture
def calibrate(client):
    """Sends a calibration ahead of its image."""

    def send(info):
        client.wait_for(client.infos.get_subscription_count)
        client.infos.publish(info)
        client.call(SetBool, "pause", data=False)  # answered after it has come
        return info

    return send


def raw(encoding, rows, width=WIDTH, height=HEIGHT, dtype="u1", padding=0):
    rows = np.pad(np.ascontiguousarray(rows, dtype).view(np.uint8), ((0, 0), (0, padding)))
    data, order = array.array("B", rows.tobytes()), int(">" in dtype)
    fields = {"width": width, "height": height, "step": rows.shape[1], "is_bigendian": order}
    return Image(header=Header(frame_id=FRAME), encoding=encoding, data=data, **fields)


def red_patch(encoding):
    values = dict(zip("rgba", (*RED, 255), strict=True)) | RED_YUV
    name, sixteen = encoding.removesuffix("8").removesuffix("16"), encoding.endswith("16")
    if encoding.startswith("nv"):
        pairs = [values[letter] for letter in ("VU" if encoding == "nv21" else "UV")]
        chroma = np.resize(pairs, (2 * HEIGHT if encoding == "nv24" else HEIGHT // 2, WIDTH))
        return raw(encoding, np.vstack([np.full((HEIGHT, WIDTH), values["Y"]), chroma]))
    if name.startswith("bayer"):
        rows = np.tile(np.reshape([values[letter] for letter in name[-4:]], (2, 2)), (HEIGHT // 2, WIDTH // 2))
    else:
        order = {"yuv422": "UYVY", "uyvy": "UYVY", "yuv422_yuy2": "YUYV", "yuyv": "YUYV", "8UC3": "bgr"}.get(name, name)
        rows = np.tile([values[letter] for letter in order], (HEIGHT, WIDTH // (2 if "Y" in order else 1)))
    return raw(encoding, rows * 257 if sixteen else rows, dtype=">u2" if sixteen else "u1", padding=6)


LAYOUTS = ("rgb", "bgr", "rgba", "bgra", "bayer_rggb", "bayer_bggr", "bayer_gbrg", "bayer_grbg")
OTHERS = ("yuv422", "uyvy", "yuv422_yuy2", "yuyv", "nv12", "nv21", "nv24", "8UC3")


def test_the_network_sees_the_right_colour_in_every_encoding(client, setting, camera, min_score):
    setting("min_score", 1, min_score)  # so that nothing is drawn on the picture
    cases = [(red_patch(each), RED) for each in (*(name + bits for name in LAYOUTS for bits in ("8", "16")), *OTHERS)]
    cases += [(raw("mono16", np.full((HEIGHT, WIDTH), 0x8000), dtype=order + "u2"), (128,) * 3) for order in "<>"]
    cases += [(raw("rgb8", np.tile(RED, (4, 5)), 5, 4, padding=1), RED)]
    for image, colour in cases:
        info = info_message(Camera(20, 20, image.width / 2, image.height / 2, image.width, image.height))
        (picture,) = client.ask(image, info, ["fruit_image"])
        seen = np.frombuffer(picture.data, np.uint8).reshape(image.height, image.width, 3)
        np.testing.assert_allclose(seen, np.broadcast_to(colour, seen.shape), atol=2, err_msg=image.encoding)


def test_padded_big_endian_bgr_gives_the_same_poses(client, calibrate, assert_poses, expect, info, rgb, camera):
    image = raw("bgr16", rgb[..., ::-1].reshape(480, -1).astype(int) << 8, 640, 480, ">u2", 10)
    assert_poses(client, image, calibrate(info), expect(rgb, camera))


@pytest.mark.parametrize(
    ("model", "distortion"),
    [
        ("plumb_bob", (-0.2, 0.05, 0.002, 0.001, 0.01)),
        ("rational_polynomial", (0.5, 0.1, 0.001, 0.002, 0.0, 0.8, 0.2, 0.01)),
        ("equidistant", (0.03, -0.01, 0.0, 0.0)),
    ],
)
def test_each_lens_model_is_used(client, calibrate, assert_poses, expect, image, rgb, camera, model, distortion):
    lens = replace(camera, distortion=distortion, distortion_model=model)
    assert_poses(client, image, calibrate(info_message(lens)), expect(rgb, lens))


def test_a_binned_window_of_a_larger_sensor(client, calibrate, assert_poses, expect, image, rgb, camera):
    fx, fy, cx, cy = 2 * camera.fx, 2 * camera.fy, 2 * camera.cx + 300, 2 * camera.cy + 100
    info = info_message(Camera(fx, fy, cx, cy, 1920, 1200))
    info.binning_x = info.binning_y = 2
    info.roi = RegionOfInterest(x_offset=300, y_offset=100, width=1280, height=960)
    assert_poses(client, image, calibrate(info), expect(rgb, camera))


def test_a_calibration_of_another_size(client, calibrate, diagnosis, assert_poses, expect, image, info, rgb, camera):
    assert_poses(client, image, calibrate(info_message(camera.resized(1280, 960))), expect(rgb, camera))
    assert diagnosis(client, "for 1280x960 and was scaled to 640x480")[0] == DiagnosticStatus.WARN
    off_centre = replace(camera, cx=100.0, cy=90.0)
    assert_poses(client, image, calibrate(info_message(off_centre)), expect(rgb, off_centre))
    assert diagnosis(client, "(100, 90) is far from the middle")[0] == DiagnosticStatus.WARN


def test_k_stands_in_for_a_zero_p(
    client, setting, calibrate, diagnosis, assert_poses, expect, image, info, rgb, camera
):
    setting("rectified", True)
    info.d = [-0.2, 0.05, 0.0, 0.0, 0.0]
    assert_poses(client, image, calibrate(info), expect(rgb, camera))
    assert diagnosis(client, "P is zero")[0] == DiagnosticStatus.WARN


def test_a_stereo_pairs_right_camera(client, setting, calibrate, diagnosis, expect, image, info, rgb, camera):
    setting("rectified", True)
    rectifying = Rotation.from_euler("y", 3, degrees=True)
    info.r, info.p = rectifying.as_matrix().ravel(), np.column_stack([camera.matrix, (-0.12 * camera.fx, 0, 0)]).ravel()
    calibrate(info)
    fruit = expect(rgb, camera)[0]
    for named, turn, shift in [
        ("left", Rotation.identity(), (0.12, 0, 0)),
        ("rectified", Rotation.identity(), 0),
        ("auto", rectifying.inv(), 0),
    ]:
        setting("stereo_frame", named)
        result = client.ask(image, info, ["fruit_detections"])[0].detections[0].results[0].pose
        at, q, blocks = result.pose.position, result.pose.orientation, np.kron(np.eye(2), turn.as_matrix())
        np.testing.assert_allclose((at.x, at.y, at.z), turn.apply(fruit.position) + shift, atol=1e-6)
        error = Rotation.from_quat((q.x, q.y, q.z, q.w)) * (turn * Rotation.from_quat(fruit.orientation)).inv()
        assert error.magnitude() < 1e-3
        np.testing.assert_allclose(result.covariance.reshape(6, 6), blocks @ fruit.covariance @ blocks.T, atol=1e-7)
    assert diagnosis(client, "0.120 m from the left one")[0] == DiagnosticStatus.WARN


@pytest.mark.parametrize(
    ("named", "calibrated", "published", "words"),
    [
        ("/cam_optical", "cam_optical", "cam_optical", "working"),
        ("", "/lens", "lens", "working"),
        ("camera_link", "camera_link", "camera_link", "named like a body frame"),
        ("left", "right", "left", "but camera_info in 'right'"),
        ("", "", "", "names no frame"),
    ],
)
def test_odd_frame_names(
    client, calibrate, diagnosis, assert_poses, expect, image, info, rgb, camera, named, calibrated, published, words
):
    image.header.frame_id, info.header.frame_id = named, calibrated
    assert assert_poses(client, image, calibrate(info), expect(rgb, camera)).header.frame_id == published
    assert diagnosis(client, words)[0] == (DiagnosticStatus.OK if words == "working" else DiagnosticStatus.WARN)


def test_odd_stamps(client, calibrate, diagnosis, assert_poses, expect, image, info, rgb, camera):
    fruits = expect(rgb, camera)
    assert_poses(client, image, calibrate(info), fruits, time_at(2**31 - 1))
    assert diagnosis(client, "ahead of the node's clock", part="setup")[0] == DiagnosticStatus.WARN
    level, _ = diagnosis(
        client, "images repeat one stamp", lambda: assert_poses(client, image, info, fruits, time_at(0))
    )
    assert level == DiagnosticStatus.WARN
    assert diagnosis(client, "is no time", lambda: client.send(image, info, Time(sec=-1)))[0] == DiagnosticStatus.ERROR


def test_stamps_out_of_order_give_no_frame_two_transforms(client, calibrate, image, info):
    calibrate(info)
    for seconds in (50.0, 50.1, 50.0, 50.1):
        client.ask(image, info, ["fruit_poses"], time_at(seconds))
    client.send(image, info, time_at(50.2))
    client.wait_for(lambda: client.answers(time_at(50.2), ["/tf"]))
    stamps = [header_of(each).stamp for each in client.received["/tf"]]
    assert stamps.count(time_at(50.0)) == stamps.count(time_at(50.1)) == 1


def test_fruit_come_and_go_in_any_number_within_the_pool(client, calibrate, expect, info, rgb, camera):
    views = [np.where(np.arange(640)[:, None] < edge, rgb, np.uint8(120)) for edge in (320, 640, 400)]
    cases = [(raw_message(view), expect(view, camera)) for view in views]
    assert len({len(fruits) for _, fruits in cases}) > 1
    calibrate(info)
    ids, frames = set(), set()
    for image, fruits in itertools.cycle(cases):
        assert client.call(Trigger, "reset").success
        found, tf = client.ask(image, info, ["fruit_detections", "/tf"])
        ranges = [each.transform.translation.z for each in tf.transforms]
        assert ranges == pytest.approx([fruit.position[2] for fruit in fruits])
        ids |= {each.id for each in found.detections}
        frames |= {each.child_frame_id for each in tf.transforms}
        if len(ids) > POOL + 5:
            break
    assert len(frames) == POOL


def test_the_node_rests_between_frames(pair, image, info):
    node, client = pair

    def cpu_seconds():
        user, system = Path(f"/proc/{node.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    client.ask(image, info, ["fruit_poses", "fruit_image"])
    before = cpu_seconds()
    client.spin_until(time.monotonic() + 1)
    assert cpu_seconds() - before < 0.2  # a thread that spins would take the whole second
