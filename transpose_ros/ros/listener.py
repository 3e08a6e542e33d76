"""The camera's pose in the fixed frame, from /tf and /tf_static."""

import threading
import time
from functools import partial

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from tf2_msgs.msg import TFMessage

from transpose_ros.ros.frame_names import is_fruit_frame
from transpose_ros.ros.log import WARN, Problem, ThrottledLog
from transpose_ros.ros.transforms import NotYetError, TransformBuffer, TransformError

STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformListener:
    """Filled by the executor's thread. Another may wait here for a transform, which wakes it at once."""

    def __init__(self, node: Node, fixed_frame: str, log: ThrottledLog) -> None:
        self._node, self.fixed_frame, self._log = node, fixed_frame, log
        self._buffer = TransformBuffer()
        self._changed = threading.Condition()
        node.create_subscription(TFMessage, "/tf", partial(self._add, False), 100)
        node.create_subscription(TFMessage, "/tf_static", partial(self._add, True), STATIC_QOS)

    def pose_of(self, frame: str, stamp_ns: int, max_wait: float) -> np.ndarray:
        """The frame's pose (4, 4) at that time. Raises TransformError if there is none after `max_wait` seconds."""
        deadline = time.monotonic() + max_wait
        with self._changed:
            while True:
                try:
                    return self._buffer.lookup(self.fixed_frame, frame, stamp_ns)
                except TransformError as error:
                    if (left := deadline - time.monotonic()) <= 0 or not isinstance(error, NotYetError):
                        raise TransformError(f"{error}. {self._cure()}") from error
                self._changed.wait(left)

    def rewind(self, old_ns: int, new_ns: int) -> None:
        with self._changed:
            self._buffer.rewind(old_ns, new_ns)

    def _cure(self) -> str:
        moving, static = (
            [publisher.qos_profile for publisher in self._node.get_publishers_info_by_topic(topic)]
            for topic in ("/tf", "/tf_static")
        )
        if any(offer.reliability == ReliabilityPolicy.BEST_EFFORT for offer in moving + static):
            return "QoS mismatch: a publisher of TF is best-effort, and must be reliable"
        if any(offer.durability == DurabilityPolicy.VOLATILE for offer in static):
            return "QoS mismatch: a publisher of /tf_static is volatile, and must be transient-local"
        return "Check fixed_frame and frame_id, and that TF is published on the camera's clock; max_wait covers a lag"

    def _add(self, static: bool, message: TFMessage) -> None:
        with self._changed:
            for transform in message.transforms:
                if is_fruit_frame(transform.child_frame_id):
                    continue
                try:
                    self._buffer.add(transform, static)
                except TransformError as error:
                    self._log.write("transforms", Problem(WARN, f"ignored: {error}"))
            self._changed.notify()
