"""Finds the depth image that belongs to a colour image."""

from __future__ import annotations

import threading
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.ros.image import decode_depth
from transpose_ros.ros.transforms import nanoseconds

if TYPE_CHECKING:
    from sensor_msgs.msg import Image
    from std_msgs.msg import Header

SLOP = 0.02  # seconds; the default
_KEPT = 10  # images: a third of a second at 30 Hz, by which depth may be ahead of colour


class DepthMatcher:
    """Filled by one thread and asked by another. `slop` is the most seconds between the stamps of a pair."""

    def __init__(self, slop: float) -> None:
        self._slop = slop
        self._changed = threading.Condition()
        self._images: deque[Image] = deque(maxlen=_KEPT)
        self._silent = False

    def put(self, image: Image) -> None:
        with self._changed:
            self._images.append(image)
            self._silent = False
            self._changed.notify()

    def clear(self) -> None:
        with self._changed:
            self._images.clear()

    def match(self, colour: Header, shape: tuple[int, ...], max_wait: float) -> np.ndarray:
        """As `aligned_depth`, for the depth image that is nearest in time."""

        def caught_up() -> bool:
            return bool(self._images) and _lead(self._images[-1], colour) >= -self._slop

        with self._changed:
            # A stream that has stopped holds up one frame, and not each of them.
            self._silent = not self._changed.wait_for(caught_up, 0 if self._silent else max_wait)
            image = min(self._images, key=lambda each: abs(_lead(each, colour)), default=None)
        return aligned_depth(image, colour, shape, self._slop)


def aligned_depth(image: Image | None, colour: Header, shape: tuple[int, ...], slop: float) -> np.ndarray:
    """Depth in metres for the colour image with this header and shape. Raises InputError if it does not fit."""
    if image is None:
        raise InputError("none has come")
    if abs(lead := _lead(image, colour)) > slop:
        raise InputError(f"the nearest stamp is {lead:+.3f} s from the image's, beyond depth_slop")
    frame = image.header.frame_id
    if frame and colour.frame_id and frame != colour.frame_id:
        raise InputError(f"it is in the frame '{frame}', so not aligned to the image in '{colour.frame_id}'")
    if (image.height, image.width) != shape[:2]:
        raise InputError(f"it is {image.width}x{image.height}, so not aligned to the {shape[1]}x{shape[0]} image")
    return decode_depth(image)


def _lead(image: Image, colour: Header) -> float:
    return (nanoseconds(image.header.stamp) - nanoseconds(colour.stamp)) / 1e9
