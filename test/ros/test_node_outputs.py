"""What a subscriber gets from the real node."""

import json
from dataclasses import replace

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from scipy.spatial.transform import Rotation
from visualization_msgs.msg import Marker

from transpose_ros.perception.drawing import annotate
from transpose_ros.ros import clip
from transpose_ros.ros.client import FRAME, Client, header_of, image_message
from transpose_ros.ros.image import decode
from transpose_ros.ros.process import NodeProcess

RESULTS = ("fruit_poses", "fruit_detections", "/tf", "fruit_markers", "fruit_status", "fruit_image")


def xyz(vector):
    return [vector.x, vector.y, vector.z]


def numbers(position, orientation):
    return [*xyz(position), *xyz(orientation), orientation.w]


@pytest.fixture(scope="module")
def pair(running):
    with running(outputs=(*RESULTS, "fruit_stems")) as pair:
        yield pair


def test_every_output_agrees_with_the_library(pair, expect, image, info, rgb, camera):
    node, client = pair
    answers = poses, found, tf, markers, report, picture = client.ask(image, info, RESULTS)
    fruits = expect(rgb, camera)

    assert len(fruits) >= 2
    assert {header_of(answer).frame_id for answer in answers} == {FRAME}
    ranges = [np.linalg.norm(xyz(pose.position)) for pose in poses.poses]
    assert ranges == sorted(ranges)

    clear, *drawn = markers.markers
    assert clear.action == Marker.DELETEALL
    assert len({(marker.ns, marker.id) for marker in markers.markers}) == len(markers.markers)
    assert len(markers.markers) == 1 + 3 * len(fruits) + sum(fruit.stem is not None for fruit in fruits)
    assert all(marker.color.a > 0 and marker.header == poses.header for marker in drawn)
    bodies = [marker for marker in drawn if marker.ns == "body"]

    labels = [marker.text for marker in drawn if marker.ns == "label"]

    rows = zip(fruits, poses.poses, found.detections, tf.transforms, bodies, labels, report.status, strict=True)
    for rank, (fruit, pose, detection, frame, body, label, status) in enumerate(rows):
        values = {entry.key: entry.value for entry in status.values}
        assert detection.id == status.name == str(fruit.id)
        assert status.level == DiagnosticStatus.WARN
        assert label == f"{fruit.label}#{fruit.id}\n{status.message.replace(' ', '_')}"
        assert float(values["diameter"]) == pytest.approx(fruit.diameter, abs=1e-5)
        expected = pytest.approx([*fruit.position, *fruit.orientation])
        assert numbers(pose.position, pose.orientation) == expected
        assert numbers(frame.transform.translation, frame.transform.rotation) == expected
        assert frame.child_frame_id == values["frame"] == f"{node.namespace[1:]}/fruit_{rank}"
        assert frame.header == detection.header == poses.header
        (result,) = detection.results
        assert result.pose.pose == detection.bbox.center == body.pose == pose
        assert (result.hypothesis.class_id, result.hypothesis.score) == (fruit.label, pytest.approx(fruit.score))
        assert result.pose.covariance.reshape(6, 6) == pytest.approx(fruit.covariance)
        assert xyz(detection.bbox.size) == xyz(body.scale) == pytest.approx(fruit.size)
    # How many images the node has seen by now depends on discovery, and the holdups on that.
    held = [replace(fruit, holdup=status.message) for fruit, status in zip(fruits, report.status, strict=True)]
    np.testing.assert_array_equal(decode(picture), annotate(rgb, held, camera))


def test_known_stems_are_published_under_their_fruits_ids_and_drawn(pair, expect, image, info, rgb, camera):
    stems, markers = pair[1].ask(image, info, ("fruit_stems", "fruit_markers"))
    known = {str(fruit.id): fruit.stem for fruit in expect(rgb, camera) if fruit.stem is not None}
    dots = [marker for marker in markers.markers if marker.ns == "stem_point"]
    assert known and [each.id for each in stems.detections] == list(known)
    for stem, detection, dot in zip(known.values(), stems.detections, dots, strict=True):
        *position, x, y, z, w = numbers(dot.pose.position, dot.pose.orientation)
        assert xyz(detection.results[0].pose.pose.position) == pytest.approx(stem)
        assert Rotation.from_quat([x, y, z, w]).apply(xyz(dot.points[0])) + position == pytest.approx(stem)


def test_no_fruit_gives_empty_arrays_and_clears_the_markers(start, image, info):
    arrays = ("fruit_poses", "fruit_detections", "fruit_markers")
    _, client = start("-p", "min_score:=1", outputs=(*arrays, "/tf"))
    poses, found, markers = client.ask(image, info, arrays)
    assert poses.poses == found.detections == []
    assert [marker.action for marker in markers.markers] == [Marker.DELETEALL]
    assert not client.received["/tf"]


def test_frames_can_be_renamed_and_a_repeated_stamp_gives_one_transform(start, image, info):
    outputs = ("fruit_poses", "/tf")
    _, client = start("-p", "frame_id:=wrist_optical", "-p", "tf_prefix:=left", outputs=outputs)
    poses, tf = client.ask(image, info, outputs)
    assert poses.header.frame_id == tf.transforms[0].header.frame_id == "wrist_optical"
    assert tf.transforms[0].child_frame_id == "left/fruit_0"

    def count(topic):
        return sum(header_of(message).stamp == stamp for message in client.received[topic])

    stamp = client.send(image, info)
    client.wait_for(lambda: count("fruit_poses") == 1)
    client.send(image, info, stamp)
    client.wait_for(lambda: count("fruit_poses") == 2)
    later = client.send(image, info)
    client.wait_for(lambda: client.answers(later, outputs))  # TF keeps its order, so a second would have come by now
    assert count("/tf") == 1


def test_the_shipped_model_finds_the_clips_fruit_with_default_settings(info):
    errors = []
    with NodeProcess() as node, Client(node, ["fruit_detections"]) as client:
        for frame in json.loads(clip.TRUTH.read_text())[:20:4]:
            (found,) = client.ask(image_message(clip.FOLDER / frame["image"]), info, ["fruit_detections"])
            errors += [nearest(fruit, found.detections) for fruit in frame["fruits"] if fruit["visible"] >= 0.8]
    degrees, range_errors = np.transpose(errors)
    assert len(errors) >= 5
    assert degrees.max() < 1.5
    assert range_errors.max() < 0.35


def nearest(fruit, detections):
    """The error in bearing (degrees) and in range (a share) of the closest detection of the fruit's class."""
    truth = np.array(fruit["position"])
    candidates = [(np.inf, np.inf)]
    for detection in detections:
        if detection.results[0].hypothesis.class_id == fruit["label"]:
            position = np.array(xyz(detection.bbox.center.position))
            angle = np.arctan2(np.linalg.norm(np.cross(position, truth)), position @ truth)
            candidates.append((np.degrees(angle), abs(np.linalg.norm(position) / np.linalg.norm(truth) - 1)))
    return min(candidates)
