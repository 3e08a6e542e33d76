"""A camera and a subscriber in one, talking to a NodeProcess over DDS."""

from __future__ import annotations

import array
import time
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import cv2
import numpy as np
import rclpy
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.images import read_rgb
from transpose_ros.ros import messages, topics
from transpose_ros.ros.process import PRIVATE_TF, NodeProcess, parameter_arguments

T = TypeVar("T")

FRAME = "camera_optical"
WORLD = "world"
# For a camera that waits for each answer. Its stamps are made up, so a slow machine must not count as a stopped camera.
IN_LOCKSTEP = parameter_arguments(fixed_frame=WORLD, ready_timeout=3600, max_wait=1)
OUTPUTS = {
    "fruit_poses": PoseArray,
    "fruit_detections": Detection3DArray,
    "fruit_poses_ready": PoseArray,
    "fruit_detections_ready": Detection3DArray,
    "fruit_stems": Detection3DArray,
    "fruit_status": DiagnosticArray,
    "fruit_markers": MarkerArray,
    "fruit_image": Image,
    "/tf": TFMessage,
    "/diagnostics": DiagnosticArray,
}
_PATIENCE = 120.0  # seconds; enough for the node to start on a busy machine
_LAST_WORDS = 2.0  # seconds for what a node sent before it ended
_RESEND = 2.0  # seconds; what is published before discovery ends is lost


class NoAnswerError(OSError):
    """The node died or stayed silent. The message holds its log."""


def compressed_message(data: bytes | np.ndarray, kind: str = "jpeg") -> CompressedImage:
    return CompressedImage(header=Header(frame_id=FRAME), format=kind, data=array.array("B", bytes(data)))


def jpeg_message(rgb: np.ndarray) -> CompressedImage:
    return compressed_message(cv2.imencode(".jpg", rgb[..., ::-1])[1])


def raw_message(rgb: np.ndarray) -> Image:
    return messages.image(Header(frame_id=FRAME), rgb)


def image_message(path: Path) -> Image:
    return raw_message(read_rgb(path))


def info_message(camera: Camera) -> CameraInfo:
    return CameraInfo(
        header=Header(frame_id=FRAME),
        width=camera.width,
        height=camera.height,
        distortion_model=camera.distortion_model,
        d=camera.distortion,
        k=camera.matrix.ravel(),
    )


def tf_message(stamp: Time, pose: np.ndarray, parent: str = WORLD, child: str = FRAME) -> TFMessage:
    header, quaternion = Header(stamp=stamp, frame_id=parent), Rotation.from_matrix(pose[:3, :3]).as_quat()
    return TFMessage(transforms=[messages.transform(header, child, pose[:3, 3], quaternion)])


def time_at(seconds: float) -> Time:
    whole, part = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole, nanosec=part)


def header_of(message: Any) -> Header:
    if isinstance(message, TFMessage):
        return message.transforms[0].header
    return message.markers[0].header if isinstance(message, MarkerArray) else message.header


def status_values(report: DiagnosticArray) -> dict[str, str]:
    return {entry.key: entry.value for status in report.status for entry in status.values}


class Client:
    """Publishes images with their calibration and pose, and keeps the latest messages of `outputs` in `received`."""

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
        self.node = node = rclpy.create_node(
            "client", namespace=process.namespace, context=self._context, cli_args=["--ros-args", *PRIVATE_TF]
        )
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(node)

        image_topic = node.resolve_topic_name(image_topic)
        image_type = CompressedImage if topics.is_compressed(image_topic) else Image
        self.images = node.create_publisher(image_type, image_topic, image_qos)
        self.infos = node.create_publisher(CameraInfo, info_topic or topics.camera_info_beside(image_topic), info_qos)
        self.tf = node.create_publisher(TFMessage, "/tf", 100)
        self.received: dict[str, deque[Any]] = {topic: deque(maxlen=20) for topic in outputs}
        for topic in outputs:
            node.create_subscription(OUTPUTS[topic], topic, partial(self._keep, topic), 10)

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.shutdown()

    def send(
        self,
        image: Image | CompressedImage,
        info: CameraInfo | None,
        stamp: Time | None = None,
        camera_pose: np.ndarray | None = None,
    ) -> Time:
        """Publish as a robot does: the camera's pose in WORLD, the image, then its calibration, all under one stamp."""
        image.header.stamp = stamp = stamp or self.node.get_clock().now().to_msg()
        if camera_pose is not None:
            self.tf.publish(tf_message(stamp, camera_pose))
        self.images.publish(image)
        if info is not None:
            info.header.stamp = stamp
            self.infos.publish(info)
        return stamp

    def ask(
        self,
        image: Image | CompressedImage,
        info: CameraInfo | None,
        outputs: Sequence[str],
        stamp: Time | None = None,
        camera_pose: np.ndarray | None = None,
    ) -> list[Any]:
        """The node's answer to this image on each of `outputs`, all with the same stamp."""
        stamps: list[Time] = []
        self.wait_for(self._is_heard)
        for topic in outputs:
            self.received[topic].clear()  # a stamp may have been used before
        return self.wait_for(
            lambda: next(filter(None, (self.answers(each, outputs) for each in stamps)), None),
            repeat=lambda: stamps.append(self.send(image, info, stamp, camera_pose)),
        )

    def answers(self, stamp: Time, outputs: Sequence[str]) -> list[Any] | None:
        """The message with this stamp from each of `outputs`, once all have come."""
        found = [next((m for m in reversed(self.received[t]) if header_of(m).stamp == stamp), None) for t in outputs]
        return None if any(message is None for message in found) else found

    def call(self, service_type: Any, name: str, **fields: Any) -> Any:
        """The answer of one of the node's services."""
        service = self.node.create_client(service_type, f"pose_node/{name}")
        self.wait_for(service.service_is_ready)
        answer = self.wait_for(service.call_async(service_type.Request(**fields)).result)
        self.node.destroy_client(service)
        return answer

    def wait_for(self, find: Callable[[], T | None], repeat: Callable[[], object] = lambda: None) -> T:
        """Take messages until `find` returns something true, calling `repeat` at once and then now and again."""
        start = alive = next_repeat = time.monotonic()
        while not (found := find()):
            now = time.monotonic()
            if self._process.running:
                alive = now
            if now - alive > _LAST_WORDS or now - start > _PATIENCE:
                raise NoAnswerError(f"pose_node gave no answer. Its log:\n{self._process.log}")
            if now >= next_repeat:
                repeat()
                next_repeat = now + _RESEND
            self._executor.spin_once(timeout_sec=0.1)
        return found

    def spin_until(self, deadline: float) -> None:
        """Take messages until this time on the steady clock, and at least once."""
        self._executor.spin_once(timeout_sec=0)
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def _is_heard(self) -> bool:
        return bool(self.images.get_subscription_count() and self.infos.get_subscription_count())

    def _keep(self, topic: str, message: Any) -> None:
        self.received[topic].append(message)
