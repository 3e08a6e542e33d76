"""What is ready, and all that ends it. The tolerance is so wide that a still camera's fruit are."""

import itertools

import cv2
import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from diagnostic_msgs.srv import AddDiagnostics
from sensor_msgs.msg import CameraInfo, Image
from std_srvs.srv import SetBool, Trigger

from transpose_ros.perception.images import write_rgb
from transpose_ros.ros import messages
from transpose_ros.ros.client import IN_LOCKSTEP, image_message, info_message, time_at
from transpose_ros.ros.parameters import DEFINITIONS
from transpose_ros.ros.process import parameter_arguments

RESULTS = ("fruit_detections", "fruit_detections_ready", "fruit_poses_ready", "fruit_status", "fruit_markers")
LENIENT = (*IN_LOCKSTEP, *parameter_arguments(tolerance=1, min_visible=0))
OUTPUTS = (*RESULTS, "/diagnostics")
BEGINNINGS = itertools.count(1, 100)  # seconds; each test's stamps come after the last one's


def ids(array):
    return [detection.id for detection in array.detections]


class Rig:
    """A still camera, played until a fruit is ready."""

    def __init__(self, node, client, image, info, change):
        self.node, self.client, self.image, self.info, self.change = node, client, image, info, change
        self.begin, self.changed = next(BEGINNINGS), set()
        self.stamps = (time_at(step / 10) for step in itertools.count(10 * self.begin))
        self.ready = self.play_until_ready()

    def play_until_ready(self):
        return next(filter(None, (ids(self.step()[1]) for _ in range(20))))

    def step(self):
        self.stamp = next(self.stamps)
        return self.client.ask(self.image, self.info, RESULTS, self.stamp, np.eye(4))

    def set(self, name, value):
        self.changed.add(name)
        assert self.change(self.client, name, value).successful

    def wait_for_withdrawal(self, holdup, repeat=lambda: None):
        def withdrawn():
            _, detections, poses, report, markers = (self.client.received[topic][-1] for topic in RESULTS)
            told = any(holdup in status.message for status in report.status)
            shown = not any(marker.text.endswith("\nready") for marker in markers.markers)
            return told and shown and not detections.detections and not poses.poses

        self.client.wait_for(withdrawn, repeat)


@pytest.fixture(scope="module")
def pair(running):
    with running(*LENIENT, outputs=OUTPUTS) as pair:
        yield pair


@pytest.fixture
def rig(pair, image, info, change):
    client = pair[1]
    client.wait_for(client.infos.get_subscription_count)
    client.infos.publish(info)
    assert client.call(Trigger, "reset").success  # answered after the calibration has come
    yield (rig := Rig(*pair, image, info, change))
    for name in rig.changed:
        assert change(client, name, 3600 if name == "ready_timeout" else DEFINITIONS[name].default).successful


def test_all_outputs_agree_on_what_is_ready_and_settings_are_live(rig, diagnosis):
    found, ready, poses, report, markers = rig.step()
    assert ids(ready) == [status.name for status in report.status if status.level == DiagnosticStatus.OK]
    assert ready.detections == [each for each in found.detections if each.id in ids(ready)]
    assert poses.poses == [each.bbox.center for each in ready.detections]
    assert sum(marker.text.endswith("\nready") for marker in markers.markers) == len(poses.poses) > 0

    rig.set("workspace", [5, 5, 5, 6, 6, 6])
    rig.set("diameters.apple", 0.06)
    assert not ids(rig.step()[1])
    _, values = diagnosis(rig.client, "0 of", part="tracker")
    assert "workspace" in values[f"fruit {rig.ready[0]}"]
    assert values["apple diameter (mm)"] == "60.0"
    assert float(values["stamp offset spread (ms)"]) > abs(float(values["stamp offset (ms)"]))


def test_a_skipped_fruit_is_withdrawn_at_once_and_for_good(rig):
    skipped, *others = rig.ready
    assert rig.client.call(AddDiagnostics, "skip", load_namespace=skipped).success
    rig.client.wait_for(lambda: ids(rig.client.received["fruit_detections_ready"][-1]) == others)
    found, ready, *_ = rig.step()
    assert skipped in set(ids(found)) - set(ids(ready))
    for text, words in [("9999", "unknown"), ("9" * 30, "unknown"), ("apple", "must be a fruit's id")]:
        answer = rig.client.call(AddDiagnostics, "skip", load_namespace=text)
        assert not answer.success
        assert words in answer.message


def test_a_reset_withdraws_the_fruit_and_gives_new_ids(rig):
    assert rig.client.call(Trigger, "reset").success
    rig.wait_for_withdrawal("reset")
    assert set(rig.ready).isdisjoint(ids(rig.step()[0]))


def test_a_pause_withdraws_the_fruit_and_keeps_their_ids(rig, diagnosis):
    assert rig.client.call(SetBool, "pause", data=True).success
    rig.wait_for_withdrawal("paused")
    before = diagnosis(rig.client, "paused")[1]
    rig.client.send(rig.image, rig.info, next(rig.stamps), np.eye(4))
    rig.client.wait_for(lambda: diagnosis(rig.client, "paused")[1]["images received"] != before["images received"])
    assert diagnosis(rig.client, "paused")[1]["images processed"] == before["images processed"]
    assert rig.client.call(SetBool, "pause", data=False).success
    assert set(rig.ready) <= set(ids(rig.step()[0]))


def test_nothing_stays_ready_when_images_stop_or_freeze(rig):
    rig.set("ready_timeout", 0.001)
    rig.step()
    rig.wait_for_withdrawal("no image")
    for _ in range(2):
        assert not ids(rig.client.ask(rig.image, rig.info, RESULTS, rig.stamp, np.eye(4))[1])


def test_a_camera_may_stop_restart_and_change_its_resolution(rig, rgb, camera):
    def places():
        points = [each.bbox.center.position for each in rig.step()[0].detections]
        return np.array([(point.x / point.z, point.y / point.z) for point in points])

    client, before = rig.client, places()
    rig.set("ready_timeout", 0.001)
    rig.step()
    client.node.destroy_publisher(client.images)
    client.node.destroy_publisher(client.infos)
    rig.wait_for_withdrawal("no image")
    assert client.received["fruit_detections"][-1].header.stamp == rig.stamp

    rig.set("ready_timeout", 3600)
    client.images = client.node.create_publisher(Image, "image", 1)
    client.infos = client.node.create_publisher(CameraInfo, "camera_info", 1)
    rig.stamps = (time_at(rig.begin + 10 + step / 10) for step in itertools.count())
    whole, rig.image = rig.image, messages.image(rig.image.header, np.full_like(rgb, 120))
    assert not ids(rig.step()[1])  # the fruit were taken meanwhile
    rig.image = whole
    old_ids = rig.play_until_ready()

    larger = camera.resized(800, 600)
    rig.image, rig.info = messages.image(whole.header, cv2.resize(rgb, (800, 600))), info_message(larger)
    found, ready, *_ = rig.step()
    assert not ids(ready) and set(old_ids).isdisjoint(ids(found))
    assert rig.play_until_ready()
    assert np.linalg.norm(places() - before[0], axis=1).min() < 0.005


def test_a_new_calibration_ends_ready_but_autofocus_and_a_stray_stamp_do_not(rig):
    rig.info.k[[0, 4]] *= 1.002
    rig.wait_for_withdrawal("refused", lambda: rig.client.send(rig.image, rig.info, time_at(1e9)))
    assert set(rig.ready) <= set(ids(rig.step()[1]))
    rig.info.k[[0, 4]] *= 1.1
    rig.client.infos.publish(rig.info)
    rig.set("sway", 0.005)  # answered after the calibration has come
    found, ready, *_ = rig.step()
    assert ids(found) and not ids(ready)


def test_nothing_stays_ready_when_tf_stops(rig):
    rig.wait_for_withdrawal("refused", lambda: rig.client.send(rig.image, rig.info, next(rig.stamps)))


def test_an_image_out_of_order_is_refused_and_costs_no_fruit_its_id(rig):
    earlier = rig.stamp
    rig.step()
    rig.wait_for_withdrawal("refused", lambda: rig.client.send(rig.image, rig.info, earlier, np.eye(4)))
    assert set(rig.ready) <= set(ids(rig.step()[0]))


def test_nothing_stays_ready_when_the_node_stops(start, image, info, change):
    rig = Rig(*start(*LENIENT, outputs=OUTPUTS), image, info, change)
    assert rig.node.stop() == 0
    rig.wait_for_withdrawal("stopped")


def test_what_is_seen_on_the_gripper_is_no_fruit(start, expect, image, info, rgb, camera, tmp_path):
    nearest, *_ = fruits = expect(rgb, camera)
    x0, y0, x1, y1 = map(round, nearest.box)
    cv2.imwrite(str(tmp_path / "mask.png"), cv2.rectangle(np.zeros_like(rgb), (x0, y0), (x1, y1), (255,) * 3, -1))
    _, client = start("-p", f"gripper_mask:={tmp_path / 'mask.png'}")
    assert 0 < len(client.ask(image, info, ["fruit_poses"])[0].poses) < len(fruits)


def test_filters_are_live_and_keep_the_ids(rig):
    def refusal(name, value):
        return rig.change(rig.client, name, value).reason

    everything = set(ids(rig.step()[0]))
    for name, value in (("classes", ["lemon", "orange"]), ("colours", "purple"), ("max_diameter", 0.02)):
        rig.set(name, value)
        found, ready, *_ = rig.step()
        assert not ids(found) and not ids(ready)
        rig.set(name, "")
    rig.set("colours", ["red"])
    rig.set("max_diameter", 0.072)
    found, ready, _, report, _ = rig.step()
    assert set(ids(found)) == everything and not ids(ready)
    assert "size not wanted" in [status.message for status in report.status]
    assert "the classes are apple" in refusal("classes", "pear") and "must be under" in refusal("min_diameter", 0.08)


def test_a_taught_model_is_loaded_by_a_parameter_and_its_class_has_its_own(start, taught, info, tmp_path):
    write_rgb(tmp_path / "plum.png", taught.rgb)
    parameters = f"model:={taught.model}", "classes:=[plum]", "diameters.plum:=0.04", "min_score:=0.4"
    _, client = start(*(word for each in parameters for word in ("-p", each)), outputs=("fruit_detections",))
    (plum,) = client.ask(image_message(tmp_path / "plum.png"), info, ["fruit_detections"])[0].detections
    assert plum.results[0].hypothesis.class_id == "plum" and plum.bbox.size.x == pytest.approx(0.04, rel=0.02)
