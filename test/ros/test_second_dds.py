"""Two nodes in two namespaces on one TF tree, read by Cyclone DDS through types that owe nothing to rclpy."""

import array
import functools
import os
from collections import defaultdict
from dataclasses import astuple
from importlib import import_module
from pathlib import Path

import pytest
from cyclonedds.core import Policy, Qos
from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from rosidl_parser import definition
from std_msgs.msg import Header

from transpose_ros.ros import messages
from transpose_ros.ros.client import OUTPUTS, header_of
from transpose_ros.ros.transforms import nanoseconds

CONFIG = Path(__file__).parents[2] / "config/pose_node.yaml"
LOOPBACK = """<CycloneDDS><Domain>
<General><Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces>
<AllowMulticast>false</AllowMulticast></General>
<Discovery><ParticipantIndex>auto</ParticipantIndex><MaxAutoParticipantIndex>30</MaxAutoParticipantIndex>
<Peers><Peer address="127.0.0.1"/></Peers></Discovery>
</Domain></CycloneDDS>"""
BASIC = {"double": types.float64, "float": types.float32, "boolean": bool, "octet": types.uint8}
RESULTS = [topic for topic in OUTPUTS if not topic.startswith("/")]


@functools.cache
def idl(message):
    """Cyclone's type for a message class, from its fields' declarations."""

    def field(kind):
        if isinstance(kind, definition.Array):
            return types.array[field(kind.value_type), kind.size]
        if isinstance(kind, definition.AbstractSequence):
            return types.sequence[field(kind.value_type)]
        if isinstance(kind, definition.NamespacedType):
            return idl(getattr(import_module(".".join(kind.namespaces)), kind.name))
        return (
            str
            if isinstance(kind, definition.AbstractString)
            else BASIC.get(kind.typename) or getattr(types, kind.typename)
        )

    fields = dict(zip(message.get_fields_and_field_types(), map(field, message.SLOT_TYPES), strict=True))
    return make_idl_struct(
        message.__name__, f"{message.__module__.split('.')[0]}::msg::dds_::{message.__name__}_", fields
    )


def assert_same(read, received):
    if hasattr(received, "get_fields_and_field_types"):
        for name in received.get_fields_and_field_types():
            assert_same(getattr(read, name), getattr(received, name))
    elif isinstance(received, bytes):
        assert read == received[0]
    elif isinstance(received, array.array) and received.typecode == "B":
        assert bytes(read) == bytes(received)
    elif isinstance(received, str | int | float):
        assert read == received
    else:
        for pair in zip(read, received.tolist() if hasattr(received, "tolist") else received, strict=True):
            assert_same(*pair)


@pytest.fixture
def participant():
    domain_id = int(os.environ["ROS_DOMAIN_ID"])
    domain = Domain(domain_id, LOOPBACK)
    yield DomainParticipant(domain_id)
    del domain  # its settings last only while it does


def test_two_nodes_do_not_clash_and_every_field_is_as_sent(
    participant, start, expect, image, info, rgb, camera, min_score
):
    shared_tf = f"/tree_{os.getpid()}/tf"
    arguments = "-r", f"/tf:={shared_tf}", "--params-file", str(CONFIG)
    arguments += "-p", f"min_score:={min_score:.17f}", "-p", "crops:=8", "-p", "device:=cpu"
    sides = {side: start(*arguments, outputs=[*RESULTS, "/diagnostics"]) for side in ("left", "right")}
    pictures = {"left": rgb, "right": rgb[:, ::-1].copy()}

    qos = Qos(Policy.Reliability.Reliable(0), Policy.History.KeepLast(100))

    def reader(name, message):
        return DataReader(participant, Topic(participant, f"rt{name}", idl(message)), qos)

    tf, diagnostics, frames = reader(shared_tf, OUTPUTS["/tf"]), reader("/diagnostics", OUTPUTS["/diagnostics"]), {}
    for side, (node, client) in sides.items():
        readers = {topic: reader(f"{node.namespace}/{topic}", OUTPUTS[topic]) for topic in RESULTS} | {"/tf": tf}
        picture = messages.image(Header(frame_id=side), pictures[side])
        info.header.frame_id = side
        read, sent = defaultdict(dict), {}

        def ask(client=client, picture=picture, sent=sent):
            answers = client.ask(picture, info, RESULTS)
            sent[nanoseconds(answers[0].header.stamp)] = answers

        def complete(readers=readers, read=read, sent=sent):
            for topic, each in readers.items():
                for message in each.take(100):
                    parts = getattr(message, "transforms", None) or getattr(message, "markers", [message])
                    read[nanoseconds(parts[0].header.stamp)][topic] = message
            return next((stamp for stamp in sent if len(read[stamp]) == len(readers)), None)

        stamp = client.wait_for(complete, ask)
        for topic, received in zip(RESULTS, sent[stamp], strict=True):
            assert_same(read[stamp][topic], received)
        rows = read[stamp]["fruit_detections"].detections, read[stamp]["/tf"].transforms
        for fruit, detection, frame in zip(expect(pictures[side], camera), *rows, strict=True):
            (result,), placed = detection.results, frame.transform
            assert detection.header.frame_id == frame.header.frame_id == side
            assert (result.hypothesis.class_id, result.hypothesis.score) == (fruit.label, pytest.approx(fruit.score))
            assert astuple(result.pose.pose.position) == astuple(placed.translation) == pytest.approx(fruit.position)
            assert astuple(result.pose.pose.orientation) == astuple(placed.rotation)
            assert astuple(placed.rotation) == pytest.approx(fruit.orientation, abs=1e-4)
            assert astuple(detection.bbox.size) == pytest.approx(fruit.size)
            assert result.pose.covariance == pytest.approx(fruit.covariance.ravel(), rel=1e-3, abs=1e-9)
        frames[side] = {frame.child_frame_id for frame in rows[1]}
    assert frames["left"] and frames["right"] and frames["left"].isdisjoint(frames["right"])

    reports = {}

    def seen_by_both():
        reports.update({nanoseconds(each.header.stamp): each for each in diagnostics.take(100)})
        kept = [each for each in client.received["/diagnostics"] if nanoseconds(each.header.stamp) in reports]
        names = {status.name for each in kept for status in each.status}
        return kept if all(f"{node.namespace[1:]}/pose_node: input" in names for node, _ in sides.values()) else None

    for report in client.wait_for(seen_by_both):
        assert_same(reports[nanoseconds(report.header.stamp)], report)
    for side, (_, client) in sides.items():
        assert {header_of(each).frame_id for topic in RESULTS for each in client.received[topic]} == {side}
