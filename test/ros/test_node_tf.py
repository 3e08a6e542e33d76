"""The real node with a fixed frame, and TF that is sound, late or wrong."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from scipy.spatial.transform import Rotation
from tf2_msgs.msg import TFMessage

from transpose_ros.ros.client import FRAME, IN_LOCKSTEP, WORLD, tf_message, time_at
from transpose_ros.ros.listener import STATIC_QOS
from transpose_ros.ros.transforms import MAX_FRAMES

OUTPUTS = ("fruit_detections", "/diagnostics")


def pose(x=0.0, yaw=0.0):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[0, 3] = Rotation.from_euler("z", yaw, degrees=True).as_matrix(), x
    return matrix


def assert_seen_from(camera_pose, found, fruits):
    """Bearings only: the tracker may have its own view of range."""
    points = [each.bbox.center.position for each in found.detections]
    rays = ([(p.x, p.y, p.z) for p in points] - camera_pose[:3, 3]) @ camera_pose[:3, :3]
    rays /= np.linalg.norm(rays, axis=1, keepdims=True)
    assert found.header.frame_id == WORLD
    assert len(rays) == len(fruits)
    assert all(np.linalg.norm(rays - fruit.observation.bearing, axis=1).min() < 0.01 for fruit in fruits)


def test_the_pose_is_that_at_the_images_stamp_through_a_latched_mount(start, expect, image, info, rgb, camera):
    outputs = ("fruit_detections", "fruit_image")
    node, client = start(*IN_LOCKSTEP, outputs=outputs)
    mount = pose(0.1, 90)
    client.node.create_publisher(TFMessage, "/tf_static", STATIC_QOS).publish(tf_message(time_at(0), mount, "wrist"))

    def send():
        client.send(image, info, time_at(10.5))
        for seconds, x in [(10, 1.0), (11, 2.0), (12, 9.0)]:  # after the image, which must wait
            client.tf.publish(tf_message(time_at(seconds), pose(x), child="wrist"))

    found, picture = client.wait_for(lambda: client.answers(time_at(10.5), outputs), send)
    assert_seen_from(pose(1.5) @ mount, found, expect(rgb, camera))
    assert picture.header.frame_id == FRAME
    assert "Traceback" not in node.log


def test_a_failed_look_up_skips_the_frame_and_says_why(start, diagnosis, image, info):
    node, client = start("-p", f"fixed_frame:={WORLD}", outputs=OUTPUTS)
    broken = tf_message(time_at(20), pose(np.nan))
    cases = [
        (TFMessage(), "nothing has come on /tf"),
        (tf_message(time_at(20), pose(), parent="odom"), f"no frame '{WORLD}'; it has {FRAME}, odom"),
        (tf_message(time_at(25), pose()), "ends 5.000 s before the stamp"),
    ]
    for transforms, words in cases:

        def send(transforms=transforms):
            client.tf.publish(broken)
            client.tf.publish(transforms)
            client.send(image, info, time_at(30))

        level, values = diagnosis(client, words, send)
        assert (level, values["images processed"]) == (DiagnosticStatus.ERROR, "0")
        assert words in node.log
    assert "holds NaN" in node.log and "max_wait covers a lag" in node.log
    client.node.create_publisher(TFMessage, "/tf_static", 1)
    _, values = diagnosis(client, "/tf_static is volatile", lambda: client.send(image, info, time_at(30)))
    assert values["refused for TF"] == values["images refused"]
    assert not client.received["fruit_detections"]
    assert client.ask(image, info, ["fruit_detections"], time_at(30), pose())[0].detections


@pytest.mark.parametrize("end", [103, 130])
def test_a_looping_bag_clears_the_tracks_and_the_buffer(start, diagnosis, expect, image, info, rgb, camera, end):
    _, client = start(*IN_LOCKSTEP, "-p", "use_sim_time:=true", "-r", "/clock:=clock", outputs=OUTPUTS)
    clock = client.node.create_publisher(Clock, "clock", 1)
    for seconds in (100, end):
        (before,) = client.ask(image, info, ["fruit_detections"], time_at(seconds), pose(5))
    assert diagnosis(client, "nothing has come on /clock", part="setup")[0] == DiagnosticStatus.WARN
    clock.publish(Clock(clock=time_at(end)))
    assert client.ask(image, info, ["fruit_detections"], time_at(end), pose(5))[0].detections

    def send():  # in a buffer that was not cleared, the old pose at 100 s would answer
        clock.publish(Clock(clock=time_at(100)))
        client.send(image, info, time_at(100))
        for seconds in (99.9, 100.1):
            client.tf.publish(tf_message(time_at(seconds), pose(1)))

    client.received["fruit_detections"].clear()
    (after,) = client.wait_for(lambda: client.answers(time_at(100), ["fruit_detections"]), send)
    assert_seen_from(pose(1), after, expect(rgb, camera))
    assert {each.id for each in before.detections}.isdisjoint(each.id for each in after.detections)


def test_a_rectified_image_is_turned_into_its_frame_which_may_have_a_slash(start, expect, image, info, rgb, camera):
    _, client = start(*IN_LOCKSTEP, "-p", "rectified:=true", outputs=OUTPUTS)
    image.header.frame_id = f"/{FRAME}"
    info.p, info.r = np.pad(camera.matrix, ((0, 0), (0, 1))).ravel(), pose(yaw=10)[:3, :3].ravel()
    client.infos.publish(info)
    (found,) = client.ask(image, info, ["fruit_detections"], time_at(1), pose(2, 30))
    assert_seen_from(pose(2, 20), found, expect(rgb, camera))


def test_a_jump_of_the_fixed_frame_or_a_stray_transform_misplaces_no_fruit(start, expect, image, info, rgb, camera):
    node, client = start(*IN_LOCKSTEP, outputs=OUTPUTS)
    steps = [(1, pose()), (1.1, pose()), (1.2, pose(1)), (1.9, pose()), (2, pose(yaw=120)), (2.1, pose(1e5, 120))]
    for seconds, camera_pose in steps:
        (found,) = client.ask(image, info, ["fruit_detections"], time_at(seconds), camera_pose)
        assert_seen_from(camera_pose, found, expect(rgb, camera))
    for seconds, x in [(3, 0), (3.1, 0), (3.6, 1), (4.1, 0)]:  # slow enough to pass for motion, until it is undone
        (found,) = client.ask(image, info, ["fruit_detections"], time_at(seconds), pose(x))
    assert_seen_from(pose(), found, expect(rgb, camera))
    assert "the camera's pose jumped" in node.log


def test_fruit_frames_go_to_one_listener_besides_the_nodes_own(start, image, info):
    _, client = start(*IN_LOCKSTEP, outputs=("/tf",))

    def parents():
        sent = [each for message in client.received["/tf"] for each in message.transforms]
        return {each.header.frame_id for each in sent if "/fruit_" in each.child_frame_id}

    assert client.wait_for(parents, lambda: client.send(image, info, camera_pose=pose())) == {WORLD}


def test_fruit_frames_do_not_push_the_camera_out_of_the_buffer(start, image, info):
    _, client = start(*IN_LOCKSTEP, outputs=OUTPUTS)
    client.ask(image, info, ["fruit_detections"], time_at(1), pose())
    crowd = [tf_message(time_at(2), pose(), child=f"left/fruit_{n}").transforms[0] for n in range(MAX_FRAMES)]
    client.tf.publish(TFMessage(transforms=[*tf_message(time_at(2), pose()).transforms, *crowd]))
    assert client.ask(image, info, ["fruit_detections"], time_at(2))[0].detections
