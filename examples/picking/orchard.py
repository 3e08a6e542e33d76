"""pose_node as a picker sees it: three topics and a service. This needs only stock ROS packages and numpy."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from diagnostic_msgs.srv import AddDiagnostics
from rclpy.node import Node
from vision_msgs.msg import Detection3DArray

_TOPICS = {
    "fruit_detections": Detection3DArray,
    "fruit_detections_ready": Detection3DArray,
    "fruit_status": DiagnosticArray,
}


@dataclass(frozen=True, eq=False)
class Target:
    id: str
    centre: np.ndarray
    diameter: float
    ready: bool
    state: str  # "ready", or why the fruit is not
    in_view: bool


class Orchard:
    """Spins `node` while it waits, so give it a node of its own, in pose_node's namespace."""

    def __init__(self, node: Node, patience: float = 5.0) -> None:
        self._node, self._patience = node, patience
        self._latest: dict[str, Any] = {}
        for topic, message_type in _TOPICS.items():
            node.create_subscription(message_type, topic, partial(self._latest.__setitem__, topic), 1)
        self._skip = node.create_client(AddDiagnostics, "pose_node/skip")

    def connect(self) -> None:
        """Wait until pose_node is there."""
        self._wait(lambda: self._skip.service_is_ready() and all(map(self._node.count_publishers, _TOPICS)))

    def fruit(self, since: float) -> list[Target]:
        """The fruit, nearest first, by an image stamped `since` or later. An older one may be out of date."""

        def fresh() -> bool:
            stamps = {(each.header.stamp.sec, each.header.stamp.nanosec) for each in self._latest.values()}
            if len(self._latest) < len(_TOPICS) or len(stamps) > 1:
                return False
            seconds, nanoseconds = stamps.pop()
            return seconds + nanoseconds / 1e9 >= since - 1e-6

        self._wait(fresh)
        found, ready, report = (self._latest[topic] for topic in _TOPICS)
        ready_ids = {detection.id for detection in ready.detections}
        statuses = {status.name: status for status in report.status}
        return [
            _target(each, statuses[each.id], each.id in ready_ids) for each in found.detections if each.id in statuses
        ]

    def skip(self, target: Target) -> None:
        """Have pose_node never call this fruit ready again."""
        self._wait(self._skip.call_async(AddDiagnostics.Request(load_namespace=target.id)).done)

    def _wait(self, done: Callable[[], bool]) -> None:
        deadline = time.monotonic() + self._patience
        while not done():
            if time.monotonic() > deadline:
                raise TimeoutError("pose_node is silent: its log and /diagnostics say why")
            rclpy.spin_once(self._node, timeout_sec=0.05)


def _target(detection: Any, status: Any, ready: bool) -> Target:
    point, values = detection.bbox.center.position, {entry.key: entry.value for entry in status.values}
    return Target(
        id=detection.id,
        centre=np.array([point.x, point.y, point.z]),
        diameter=float(values["diameter"]),
        ready=ready,
        state=status.message,
        in_view=float(values["unseen_for"]) == 0,
    )
