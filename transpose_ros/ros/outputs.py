"""The node's result topics."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from transpose_ros.perception.fruit import Fruit, at_stems
from transpose_ros.perception.tracking.tracker import REWOUND
from transpose_ros.ros import messages
from transpose_ros.ros.frame_names import FrameNames
from transpose_ros.ros.markers import Markers
from transpose_ros.ros.transforms import nanoseconds


def held_up(fruits: list[Fruit], holdup: str, fruit_id: int | None = None) -> list[Fruit]:
    """The fruit with none of them ready, or only without the one named."""
    return [
        replace(fruit, ready=False, holdup=holdup) if fruit.ready and fruit_id in (None, fruit.id) else fruit
        for fruit in fruits
    ]


class Outputs:
    """Publishes the most urgent result first, and builds none that has no subscriber. Not thread-safe.

    All publishers are reliable, which suits every subscriber. RViz would show nothing from a best-effort one.
    """

    def __init__(self, node: Node, hears_tf: bool) -> None:
        """If the node `hears_tf`, one subscriber of /tf is its own, which has no use for fruit."""
        self._own_listeners = int(hears_tf)
        self._poses = node.create_publisher(PoseArray, "fruit_poses", 10)
        self._ready_poses = node.create_publisher(PoseArray, "fruit_poses_ready", 10)
        self._detections = node.create_publisher(Detection3DArray, "fruit_detections", 10)
        self._ready_detections = node.create_publisher(Detection3DArray, "fruit_detections_ready", 10)
        self._stems = node.create_publisher(Detection3DArray, "fruit_stems", 10)
        self._status = node.create_publisher(DiagnosticArray, "fruit_status", 10)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self._markers = node.create_publisher(MarkerArray, "fruit_markers", 10)
        self._picture = node.create_publisher(Image, "fruit_image", 1)
        self._names, self._shapes = FrameNames(), Markers()
        self._frames: list[str] = []
        self._tf_ns = -1  # the stamp of the last transforms
        self.header: Header | None = None  # of the last result
        self.fruits: list[Fruit] = []

    def publish(self, header: Header, fruits: list[Fruit], tf_prefix: str) -> None:
        self.header, self.fruits = header, fruits
        self._poses.publish(messages.pose_array(header, fruits))
        self._publish_ready()
        _offer(self._detections, lambda: messages.detection_array(header, fruits))
        _offer(self._stems, lambda: messages.detection_array(header, at_stems(fruits)))
        self._frames = self._names.assign([fruit.id for fruit in fruits], tf_prefix)
        # Listeners refuse a transform with no parent, and would keep two poses for one frame and stamp.
        stamp_ns = nanoseconds(header.stamp)
        if fruits and header.frame_id and not 0 <= self._tf_ns - stamp_ns < REWOUND * 1e9:
            self._tf_ns = stamp_ns
            _offer(self._tf, lambda: messages.transforms(header, fruits, self._frames), self._own_listeners)
        self._publish_holdups()

    def publish_picture(self, header: Header, draw: Callable[[], np.ndarray]) -> None:
        _offer(self._picture, lambda: messages.image(header, draw()))

    def withdraw(self, holdup: str, fruit_id: int | None = None) -> None:
        """Correct the last result, under its own stamp: no fruit is ready any more, or the one named is not."""
        fruits = held_up(self.fruits, holdup, fruit_id)
        if fruits != self.fruits:
            self.fruits = fruits
            self._publish_ready()
            self._publish_holdups()

    def _publish_ready(self) -> None:
        ready = [fruit for fruit in self.fruits if fruit.ready]
        _offer(self._ready_poses, lambda: messages.pose_array(self.header, ready))
        _offer(self._ready_detections, lambda: messages.detection_array(self.header, ready))

    def _publish_holdups(self) -> None:
        _offer(self._status, lambda: messages.status_array(self.header, self.fruits, self._frames))
        _offer(self._markers, lambda: self._shapes.array(self.header, self.fruits))


def _offer(publisher: Publisher, build: Callable[[], Any], ignored: int = 0) -> None:
    if publisher.get_subscription_count() > ignored:
        publisher.publish(build())
