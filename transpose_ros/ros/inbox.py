"""The hand-over from the executor's thread to the one that runs the network."""

from __future__ import annotations

import threading
import time
from typing import TYPE_CHECKING

from transpose_ros.perception.errors import InputError
from transpose_ros.ros.camera_info import image_size

if TYPE_CHECKING:
    from builtin_interfaces.msg import Time
    from sensor_msgs.msg import CameraInfo, CompressedImage, Image


class Inbox:
    """Holds the newest image and the newest calibration. Their stamps need not match: many drivers latch one."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._image: Image | CompressedImage | None = None
        self._sizes: tuple[tuple[int, int], ...] = ()  # the last image's and its calibration's
        self.info: CameraInfo | None = None
        self.received = 0
        self.dropped = 0  # replaced by a newer image before they were taken
        self.uncalibrated = 0  # those of them that had waited for the first calibration
        self.last_arrival = time.monotonic()

    def put_image(self, image: Image | CompressedImage) -> None:
        with self._changed:
            self.received += 1
            self.dropped += self._image is not None
            self.uncalibrated += self._image is not None and self.info is None
            self.last_arrival = time.monotonic()
            self._image = image
            self._changed.notify()

    def put_info(self, info: CameraInfo) -> None:
        with self._changed:
            self.info = info
            self._changed.notify()

    def take(self, timeout: float) -> Image | CompressedImage | None:
        """An image not yet taken, as soon as there is one and a calibration; None after `timeout` seconds."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._image is not None and self.info is not None, timeout):
                return None
            image, self._image = self._image, None
            return image

    def info_for(self, size: tuple[int, int], stamp: Time, max_wait: float) -> CameraInfo:
        """The calibration for an image that was taken.

        When a camera changes its mode, one of its two topics is first. Scaling the other mode's calibration would be
        wrong if the new mode crops, so the first image of such a mismatch waits for its own.
        """

        def sizes() -> tuple[tuple[int, int], ...]:
            return size, image_size(self.info)

        def settled() -> bool:
            return self.info is not None and (size == image_size(self.info) or self.info.header.stamp == stamp)

        with self._changed:
            sound = self._sizes in ((), sizes()) or self._changed.wait_for(settled, max_wait)
            self._sizes = sizes()
            if not sound:
                (width, height), (across, down) = self._sizes
                raise InputError(f"a size has just changed: the image is {width}x{height}, camera_info {across}x{down}")
            return self.info
