"""The camera's pose in the fixed frame, from /tf and /tf_static."""

import threading
import time
from collections.abc import Callable
from functools import partial

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from tf2_msgs.msg import TFMessage

from transpose_ros.ros.frame_names import is_fruit_frame
from transpose_ros.ros.transforms import NotYetError, TransformBuffer, TransformError

STATIC_QOS = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class TransformListener:
    """Filled by the executor's thread. Another may wait here for a transform, which wakes it at once."""

    def __init__(self, node: Node, fixed_frame: str, warn: Callable[[str], None]) -> None:
        self.fixed_frame, self._warn = fixed_frame, warn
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
                except NotYetError:
                    if (left := deadline - time.monotonic()) <= 0:
                        raise
                self._changed.wait(left)

    def clear(self) -> None:
        with self._changed:
            self._buffer.clear()

    def _add(self, static: bool, message: TFMessage) -> None:
        with self._changed:
            for transform in message.transforms:
                if is_fruit_frame(transform.child_frame_id):
                    continue
                try:
                    self._buffer.add(transform, static)
                except TransformError as error:
                    self._warn(f"ignored: {error}")
            self._changed.notify()
