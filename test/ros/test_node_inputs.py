"""The real node with many kinds of camera, sound and faulty."""

import copy
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from transpose_ros.ros import clip, messages
from transpose_ros.ros.client import Client, compressed_message


def test_a_best_effort_camera_is_heard_and_a_reliable_one_after_it(
    start, diagnosis, assert_poses, expect, info, rgb, camera
):
    # A JPEG, because a busy machine loses most raw frames on a best-effort link.
    topic, qos = "image/compressed", qos_profile_sensor_data
    image = compressed_message(clip.IMAGES[0].read_bytes())
    _, client = start("-r", f"image:={topic}", image_topic=topic, image_qos=qos, info_qos=qos)
    fruits = expect(rgb, camera)
    assert_poses(client, image, info, fruits)
    assert diagnosis(client, "working", lambda: client.send(image, info))[1]["reliability"] == "best_effort"

    client.node.destroy_publisher(client.images)
    client.images = client.node.create_publisher(CompressedImage, topic, 1)
    client.wait_for(lambda: diagnosis(client, "")[1]["reliability"] == "reliable")
    assert_poses(client, image, info, fruits)


def test_a_calibration_latched_before_the_node_started_is_used(start, assert_poses, expect, image, info, rgb, camera):
    _, client = start(info_qos=QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL))
    client.infos.publish(info)
    client.node.create_publisher(CameraInfo, "camera_info", qos_profile_sensor_data)  # a silent one must not hide it
    assert_poses(client, image, None, expect(rgb, camera))


@pytest.mark.parametrize(
    ("topic", "arguments", "rectified"),
    [
        ("camera/image_raw", [], False),
        ("camera/image_rect_color", [], True),
        ("camera/image_rect_color", ["-p", "rectified:=false"], False),
    ],
)
def test_the_topics_name_chooses_between_k_and_p(
    start, assert_poses, expect, image, info, rgb, camera, topic, arguments, rectified
):
    raw = replace(camera, distortion=(-0.2, 0.05, 0.0, 0.0, 0.0))
    flat = replace(camera, fx=0.9 * camera.fx, fy=0.9 * camera.fy, distortion=())
    info.d, info.p = raw.distortion, np.pad(flat.matrix, ((0, 0), (0, 1))).ravel()
    _, client = start("-r", f"image:={topic}", *arguments, image_topic=topic, info_topic="camera/camera_info")
    assert_poses(client, image, info, expect(rgb, flat if rectified else raw))


def test_silent_inputs_are_named(start, diagnosis, image):
    node, client = start("-r", "image:=camera/image_raw", image_topic="camera/image_raw")
    words = f"no images on {node.namespace}/camera/image_raw: it has a publisher, so check the camera's driver"
    assert diagnosis(client, words)[0] == DiagnosticStatus.WARN
    words = f"no camera_info on {node.namespace}/camera/camera_info: poses need"
    assert diagnosis(client, words, lambda: client.send(image, None))[0] == DiagnosticStatus.ERROR
    assert words in node.log
    assert not client.received["fruit_poses"]
    client.send(image, None)
    client.wait_for(lambda: int(diagnosis(client, words)[1]["dropped for want of camera_info"]))


def test_a_wrong_topic_type_or_reliability_is_named_with_its_cure(start, diagnosis):
    node, client = start("-p", "reliability:=reliable", image_topic="front/image_raw")
    assert diagnosis(client, "nothing publishes it, so remap it to one of")[0] == DiagnosticStatus.WARN
    assert f"{node.namespace}/front/image_raw" in node.log
    for kind, qos, words in [
        (CompressedImage, 1, "CompressedImage, not sensor_msgs/msg/Image: take another topic, or set compressed to"),
        (Image, qos_profile_sensor_data, "published best-effort, so set reliability to auto or best_effort"),
    ]:
        with Client(node, ()) as camera_driver:  # DDS gives one participant one type for each topic
            camera_driver.node.destroy_publisher(camera_driver.images)
            camera_driver.node.create_publisher(kind, "image", qos)
            assert diagnosis(client, words)[0] == DiagnosticStatus.ERROR
    assert node.running


def test_bad_input_gives_a_message_and_no_pose_and_the_node_lives_on(
    start, diagnosis, assert_poses, expect, image, info, rgb, camera
):
    node, client = start()
    short, depth = copy.deepcopy(image), copy.deepcopy(image)
    short.data, depth.encoding = image.data[:1000], "32FC1"
    cases = [
        (image, CameraInfo(width=640, height=480), "not calibrated"),
        (short, info, "has 1000 bytes"),
        (depth, info, "encoding '32FC1'"),
        (messages.image(image.header, rgb[:360]), info, "640x360"),
    ]
    for bad_image, bad_info, words in cases:
        level, values = diagnosis(client, words, lambda i=bad_image, c=bad_info: client.send(i, c))
        assert level == DiagnosticStatus.ERROR
        assert words in node.log
    assert int(values["refused for image"]) >= 2 <= int(values["refused for calibration"])
    assert int(values["images refused"]) == int(values["refused for image"]) + int(values["refused for calibration"])
    assert "640x360" in values["last refusal"] and "640x480" in values["last refusal"]
    assert values["images processed"] == "0"
    assert not client.received["fruit_poses"]

    assert_poses(client, image, info, expect(rgb, camera))
    assert diagnosis(client, "working", lambda: client.send(image, info))[0] == DiagnosticStatus.OK
    assert "Traceback" not in node.log


def test_a_burst_ends_with_the_newest_frame_and_all_others_are_accounted_for(start, diagnosis, image, info):
    _, client = start()
    client.ask(image, info, ["fruit_poses"])
    stamps = [client.send(image, info) for _ in range(30)]
    client.wait_for(lambda: client.answers(stamps[-1], ["fruit_poses"]))
    _, values = diagnosis(client, "no images")
    received, processed, dropped = (int(values[f"images {word}"]) for word in ("received", "processed", "dropped"))
    assert received == processed + dropped
