"""One real node for compressed images and depth, on topics with unusual names."""

import struct
import zlib

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import CompressedImage
from std_srvs.srv import Trigger

from transpose_ros.perception.camera import Camera
from transpose_ros.ros.client import compressed_message, info_message, jpeg_message

DEPTH = "depth/compressedDepth"


@pytest.fixture(scope="module")
def client(running):
    arguments = "-r", "image:=jpeg", "-p", "compressed:=true", "-r", "camera_info:=lens", "-p", f"depth_topic:={DEPTH}"
    with running(*arguments, image_topic="unused/compressed", info_topic="lens") as (node, client):
        client.images = client.node.create_publisher(CompressedImage, "jpeg", 1)
        yield client
        assert "Traceback" not in node.log


@pytest.fixture(autouse=True)
def afresh(client):
    assert client.call(Trigger, "reset").success


@pytest.mark.parametrize(
    ("kind", "extension"),
    [("yuv422_yuy2; jpeg compressed mono8", ".jpg"), ("jpeg", ".png"), ("rgb8; tiff compressed bgr8", ".tiff")],
)
def test_an_image_is_read_by_its_content(client, assert_poses, expect, info, rgb, camera, kind, extension):
    data = cv2.imencode(extension, rgb[..., ::-1])[1]
    assert_poses(client, compressed_message(data, kind), info, expect(cv2.imdecode(data, 1)[..., ::-1].copy(), camera))


def test_a_cut_off_or_vast_image_is_refused_and_counted(client, diagnosis, info, rgb):
    vast = bytearray(cv2.imencode(".png", rgb[:8, :8])[1])
    struct.pack_into(">II", vast, 16, 12_000, 12_000)
    struct.pack_into(">I", vast, 29, zlib.crc32(vast[12:29]))
    counts = []
    for data, words in [(cv2.imencode(".jpg", rgb)[1][:-500], "cut off"), (vast, "12000x12000, and the limit is")]:
        level, values = diagnosis(client, words, lambda data=data: client.send(compressed_message(data), info))
        assert level == DiagnosticStatus.ERROR
        counts.append(int(values["refused for image"]))
    assert 0 < counts[0] < counts[1]


def test_compressed_depth_sets_the_range(client, pack_depth, expect, info, rgb, camera):
    depths = client.node.create_publisher(CompressedImage, DEPTH, 1)
    nearest = expect(rgb, camera)[0]
    wall = np.full(rgb.shape[:2], round(1e3 * (1.15 * nearest.position[2] - nearest.diameter / 2)))
    depth, image = pack_depth(wall, "16UC1", "rvl"), compressed_message(cv2.imencode(".png", rgb[..., ::-1])[1], "png")
    measured = expect(rgb, camera, wall.astype(np.float32) / 1e3)
    assert measured[0].position[2] != pytest.approx(nearest.position[2], rel=0.01)
    depth.header.stamp = stamp = client.node.get_clock().now().to_msg()

    def agrees():
        ranges = pytest.approx([fruit.position[2] for fruit in measured], rel=1e-3)
        return any([pose.position.z for pose in each.poses] == ranges for each in client.received["fruit_poses"])

    client.wait_for(depths.get_subscription_count)
    assert client.wait_for(agrees, lambda: (depths.publish(depth), client.send(image, info, stamp)))


def test_a_4k_image_gives_the_same_bearing(client, expect, rgb, camera):
    size = 3840, 2880
    image = jpeg_message(cv2.resize(rgb, size, interpolation=cv2.INTER_CUBIC))
    (answer,) = client.ask(image, info_message(camera.resized(*size)), ["fruit_poses"])
    x, y, z = expect(rgb, camera)[0].position
    seen = [(pose.position.x / pose.position.z, pose.position.y / pose.position.z) for pose in answer.poses]
    assert np.linalg.norm(np.subtract(seen, (x / z, y / z)), axis=1).min() < 0.005


def test_of_more_fruit_than_the_cap_in_4k_the_nearest_are_kept(client, change, expect, min_score, rgb, camera):
    box = np.reshape(expect(rgb, camera)[0].box, (2, 2))
    apple, cell = cv2.getRectSubPix(rgb, (round(1.2 * np.ptp(box[:, 0])),) * 2, tuple(box.mean(axis=0))), 296
    crowd = np.tile(cv2.resize(apple, (cell, cell)), (10, 13, 1))
    corners = cell * np.array([(1, 1), (10, 1), (5, 4), (1, 7), (10, 7)])
    for left, top in corners:  # each takes the place of four, which leaves 115 fruit
        crowd[top : top + 2 * cell, left : left + 2 * cell] = cv2.resize(apple, (2 * cell, 2 * cell))
    lens = Camera.from_fov(60, 13 * cell, 10 * cell)
    assert change(client, "min_score", "auto").successful
    (answer,) = client.ask(jpeg_message(crowd), info_message(lens), ["fruit_poses"])
    assert change(client, "min_score", min_score).successful
    assert 50 < len(answer.poses) <= 100
    first = lens.project(np.array([(each.position.x, each.position.y, each.position.z) for each in answer.poses[:5]]))
    assert np.linalg.norm(first[:, None] - (corners + cell), axis=2).min(axis=0).max() < cell / 4
