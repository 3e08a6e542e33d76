"""Whether a camera's topics and TF would serve the node, and what running nodes say of themselves. It only listens."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from transpose_ros.doctor.finding import Finding
from transpose_ros.perception.errors import InputError
from transpose_ros.ros import topics, transport
from transpose_ros.ros.advice import on_clock
from transpose_ros.ros.inputs import Inputs
from transpose_ros.ros.listener import TransformListener
from transpose_ros.ros.log import ThrottledLog
from transpose_ros.ros.parameters import Parameters
from transpose_ros.ros.shots import ShotReader
from transpose_ros.ros.spinning import spinning

_IMAGE_TYPES = {"sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"}
_PARTS = (": input", ": model", ": tracker")  # how the names of the node's diagnostics end
_LOOK_AROUND = 0.25  # seconds
_LONG_AGO = 60.0  # seconds; more than any silence that the node would wait out


def check_live(image: str | None, fixed_frame: str | None, seconds: float) -> Iterator[Finding]:
    """Without `image`, the first camera that has a calibration is taken."""
    statuses: dict[str, DiagnosticStatus] = {}

    def keep(report: DiagnosticArray) -> None:
        statuses.update({status.name: status for status in report.status})

    with transport.roomy(), _listening_node([]) as node:
        node.create_subscription(DiagnosticArray, "/diagnostics", keep, 50)
        time.sleep(seconds)
        offered = {name: set(types) for name, types in node.get_topic_names_and_types() if node.count_publishers(name)}
    for name, status in sorted(statuses.items()):
        if name.endswith(_PARTS) and name.rpartition(": ")[0] + _PARTS[2] in statuses:
            levels: dict = {DiagnosticStatus.OK: "ok", DiagnosticStatus.WARN: "warning"}
            yield Finding(levels.get(status.level, "fault"), name, status.message)

    cameras = sorted(
        (name for name, types in offered.items() if types & _IMAGE_TYPES and not name.endswith("/fruit_image")),
        key=lambda name: ("depth" in name.lower(), topics.camera_info_beside(name) not in offered, name),
    )
    if not (image or cameras):
        domain = os.environ.get("ROS_DOMAIN_ID", "0")
        yield Finding("warning", "camera", f"no image topic in ROS_DOMAIN_ID {domain}: start the camera's driver")
        return
    if not image and cameras[1:]:
        yield Finding("ok", "camera", f"--image checks another: {', '.join(cameras[1:])}")
    with _listening_node(["--ros-args", "-r", f"image:={image or cameras[0]}"]) as node:
        yield from _check_camera(node, fixed_frame, seconds)


def _check_camera(node: Node, fixed_frame: str | None, seconds: float) -> Iterator[Finding]:
    settings = Parameters(node)
    inputs = Inputs(node, settings)
    listener = TransformListener(node, fixed_frame, ThrottledLog(node.get_logger())) if fixed_frame else None
    node.create_timer(_LOOK_AROUND, inputs.match)
    time.sleep(seconds)
    if (image := inputs.inbox.take(seconds)) is None:
        later = time.monotonic() + _LONG_AGO * (not inputs.inbox.received)
        inputs.silences(later - _LONG_AGO)
        yield from (Finding("fault", "camera", problem.text) for problem in inputs.silences(later))
        return
    try:
        shot = ShotReader(inputs, settings).read(image)
        frame, stamp, now = shot.header.frame_id, shot.stamp_ns, node.get_clock().now().nanoseconds
        text = f"{inputs.images.topic} gives calibrated {shot.camera.width}x{shot.camera.height} images in '{frame}'"
        yield Finding("ok", "camera", f"{text}, {inputs.images.reliability}")
        doubts = [*shot.doubts, on_clock(now / 1e9, (now - stamp) / 1e9, sim_time=False)]
        yield from (Finding("warning", "camera", doubt) for doubt in doubts if doubt)
        if listener:
            listener.pose_of(frame, stamp, settings.number("max_wait"))
            yield Finding("ok", "TF", f"'{frame}' has a pose in '{fixed_frame}' at the image's stamp")
    except InputError as error:
        yield Finding("fault", "camera", f"{inputs.images.topic}: {error}")


@contextmanager
def _listening_node(arguments: list[str]) -> Iterator[Node]:
    context = rclpy.Context()
    context.init(args=[])
    try:
        try:
            node = rclpy.create_node(f"transpose_doctor_{os.getpid()}", context=context, cli_args=arguments)
        except RuntimeError as error:
            raise InputError(f"--image must be a topic's name: {error}") from error
        with spinning(node):
            yield node
        node.destroy_node()
    finally:
        context.shutdown()
