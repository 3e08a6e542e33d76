"""The hand-over from the executor's thread to the one that runs the network."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sensor_msgs.msg import CameraInfo, CompressedImage, Image


class Inbox:
    """Holds the newest image and the newest calibration. Their stamps are not compared: many drivers latch one."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._image: Image | CompressedImage | None = None
        self.info: CameraInfo | None = None
        self.received = 0
        self.dropped = 0  # replaced by a newer image before they were taken
        self.last_arrival = time.monotonic()

    def put_image(self, image: Image | CompressedImage) -> None:
        with self._changed:
            self.received += 1
            self.dropped += self._image is not None
            self.last_arrival = time.monotonic()
            self._image = image
            self._changed.notify()

    def put_info(self, info: CameraInfo) -> None:
        with self._changed:
            self.info = info
            self._changed.notify()

    def take(self, timeout: float) -> tuple[Image | CompressedImage, CameraInfo] | None:
        """An image not yet taken and its calibration, as soon as there are both; None after `timeout` seconds."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._image is not None and self.info is not None, timeout):
                return None
            image, self._image = self._image, None
            return image, self.info
