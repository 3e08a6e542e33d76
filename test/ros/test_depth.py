"""Pairing depth images with colour ones, alone and in the real node."""

import array

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from transpose_ros.perception.errors import InputError
from transpose_ros.ros.client import FRAME, time_at
from transpose_ros.ros.depth import DepthMatcher


def header(seconds, frame=FRAME):
    return Header(stamp=time_at(seconds), frame_id=frame)


def depth_message(stamped, values, encoding="16UC1", dtype="<u2"):
    height, width = np.shape(values)
    data = array.array("B", np.asarray(values, dtype).tobytes())
    return Image(header=stamped, height=height, width=width, encoding=encoding, step=len(data) // height, data=data)


def test_the_nearest_stamp_is_taken_and_not_the_newest():
    matcher = DepthMatcher(slop=0.02)
    for seconds, millimetres in [(0.985, 100), (1.005, 200), (1.1, 300)]:
        matcher.put(depth_message(header(seconds), [[millimetres]]))
    assert matcher.match(header(1), (1, 1, 3), 0) == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("images", "words"),
    [
        ([], "none has come"),
        ([depth_message(header(0.967), [[1]])], "-0.033 s"),
        ([depth_message(header(1.033), [[1]])], "0.033 s"),
        ([depth_message(header(1, "depth_optical"), [[1]])], "'depth_optical', so not aligned"),
        ([depth_message(header(1), [[1, 1]])], "2x1, so not aligned"),
    ],
)
def test_depth_that_does_not_fit_is_never_used(images, words):
    matcher = DepthMatcher(slop=0.02)
    for image in images:
        matcher.put(image)
    with pytest.raises(InputError, match=words):
        matcher.match(header(1), (1, 1, 3), 0)


def test_a_stream_that_stopped_is_waited_for_only_once():
    matcher = DepthMatcher(slop=0.02)
    for max_wait in (0, 1e6):
        with pytest.raises(InputError):
            matcher.match(header(1), (1, 1, 3), max_wait)


def test_the_node_measures_range_with_depth_and_goes_on_without(
    start, diagnosis, change, expect, image, info, rgb, camera
):
    _, client = start("-p", "depth_topic:=aligned")
    depths = client.node.create_publisher(Image, "aligned", 1)
    nearest = expect(rgb, camera)[0]
    wall = np.full(rgb.shape[:2], round(1e3 * (1.15 * nearest.position[2] - nearest.diameter / 2)))
    measured = [fruit.position[2] for fruit in expect(rgb, camera, wall.astype(np.float32) / 1e3)]
    assert measured != pytest.approx([fruit.position[2] for fruit in expect(rgb, camera)], rel=0.01)

    def send():
        depths.publish(depth_message(header(1), wall))
        client.send(image, info, time_at(1))

    def agrees():
        return any(
            [pose.position.z for pose in each.poses] == pytest.approx(measured, rel=1e-3)
            for each in client.received["fruit_poses"]
        )

    client.wait_for(agrees, send)
    assert client.ask(image, info, ["fruit_poses"], time_at(2))[0].poses
    assert diagnosis(client, "the nearest stamp is -1.000 s")[0] == DiagnosticStatus.WARN
    assert change(client, "max_wait", 10).successful

    x0, y0, x1, y1 = nearest.box
    holed = wall.astype(np.float32) / 1e3
    row, column = round((y0 + y1) / 2), round((x0 + x1) / 2)
    holed[row - 1 : row + 2, column - 1 : column + 2] = 0, np.nan, np.inf
    alone = [fruit.position[2] for fruit in expect(rgb, camera)]
    for seconds, metres, ranges in [(3, holed, measured), (4, np.full_like(holed, np.nan), alone)]:
        assert client.call(Trigger, "reset").success  # or the sizes that depth gave would be remembered
        depths.publish(depth_message(header(seconds), metres, "32FC1", "<f4"))
        (answer,) = client.ask(image, info, ["fruit_poses"], time_at(seconds))
        assert [pose.position.z for pose in answer.poses] == pytest.approx(ranges, rel=1e-3)
