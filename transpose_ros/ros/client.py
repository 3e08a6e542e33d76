"""A camera and a subscriber in one, talking to a NodeProcess over DDS."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.images import read_rgb
from transpose_ros.ros import messages, topics
from transpose_ros.ros.process import NodeProcess

T = TypeVar("T")

FRAME = "camera_optical"
OUTPUTS = {
    "fruit_poses": PoseArray,
    "fruit_detections": Detection3DArray,
    "fruit_markers": MarkerArray,
    "fruit_image": Image,
    "/tf": TFMessage,
    "/diagnostics": DiagnosticArray,
}
_PATIENCE = 120.0  # seconds; enough for the node to start on a busy machine
_RESEND = 2.0  # seconds; what is published before discovery ends is lost


class NoAnswerError(RuntimeError):
    """The node died or stayed silent. The message holds its log."""


def image_message(path: Path) -> Image:
    return messages.image(Header(frame_id=FRAME), read_rgb(path))


def info_message(camera: Camera) -> CameraInfo:
    return CameraInfo(
        header=Header(frame_id=FRAME),
        width=camera.width,
        height=camera.height,
        distortion_model=camera.distortion_model,
        d=camera.distortion,
        k=camera.matrix.ravel(),
    )


def header_of(message: Any) -> Header:
    if isinstance(message, TFMessage):
        return message.transforms[0].header
    return message.markers[0].header if isinstance(message, MarkerArray) else message.header


class Client:
    """Publishes images with their calibration, and keeps the latest messages of `outputs` in `received`."""

    def __init__(
        self,
        process: NodeProcess,
        outputs: Sequence[str] = ("fruit_poses",),
        *,
        image_topic: str = "image",
        info_topic: str | None = None,
        image_qos: QoSProfile | int = 1,
        info_qos: QoSProfile | int = 1,
    ) -> None:
        self._process = process
        self._context = rclpy.Context()
        self._context.init(args=[])
        self.node = node = rclpy.create_node("client", namespace=process.namespace, context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)

        image_topic = node.resolve_topic_name(image_topic)
        image_type = CompressedImage if topics.is_compressed(image_topic) else Image
        self.images = node.create_publisher(image_type, image_topic, image_qos)
        self.infos = node.create_publisher(CameraInfo, info_topic or topics.camera_info_beside(image_topic), info_qos)
        self.received: dict[str, deque[Any]] = {topic: deque(maxlen=20) for topic in outputs}
        for topic in outputs:
            node.create_subscription(OUTPUTS[topic], topic, partial(self._keep, topic), 10)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def send(self, image: Image | CompressedImage, info: CameraInfo | None, stamp: Time | None = None) -> Time:
        """Publish as a driver does: the image, then its calibration, both under one stamp."""
        image.header.stamp = stamp = stamp or self.node.get_clock().now().to_msg()
        self.images.publish(image)
        if info is not None:
            info.header.stamp = stamp
            self.infos.publish(info)
        return stamp

    def ask(self, image: Image | CompressedImage, info: CameraInfo | None, outputs: Sequence[str]) -> list[Any]:
        """The node's answer to this image on each of `outputs`, all with the same stamp."""
        stamps: list[Time] = []
        return self.wait_for(
            lambda: next(filter(None, (self.answers(stamp, outputs) for stamp in stamps)), None),
            repeat=lambda: stamps.append(self.send(image, info)),
        )

    def answers(self, stamp: Time, outputs: Sequence[str]) -> list[Any] | None:
        """The message with this stamp from each of `outputs`, once all have come."""
        found = [next((m for m in reversed(self.received[t]) if header_of(m).stamp == stamp), None) for t in outputs]
        return None if any(message is None for message in found) else found

    def wait_for(self, find: Callable[[], T | None], repeat: Callable[[], object] = lambda: None) -> T:
        """Take messages until `find` returns something true, calling `repeat` at once and then now and again."""
        start = next_repeat = time.monotonic()
        while not (found := find()):
            now = time.monotonic()
            if not self._process.running or now - start > _PATIENCE:
                raise NoAnswerError(f"pose_node gave no answer. Its log:\n{self._process.log}")
            if now >= next_repeat:
                repeat()
                next_repeat = now + _RESEND
            self._executor.spin_once(timeout_sec=0.1)
        return found

    def _keep(self, topic: str, message: Any) -> None:
        self.received[topic].append(message)
