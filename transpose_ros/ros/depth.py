"""Finds the depth image that belongs to a colour image."""

from __future__ import annotations

import threading
from collections import deque
from typing import TYPE_CHECKING

import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.ros.compressed_depth import decode_compressed_depth
from transpose_ros.ros.image import decode_depth
from transpose_ros.ros.transforms import frame_of, nanoseconds

if TYPE_CHECKING:
    from sensor_msgs.msg import CompressedImage, Image
    from std_msgs.msg import Header

SLOP = 0.02  # seconds; the default
_KEPT = 10  # images: a third of a second at 30 Hz, by which depth may be ahead of colour


class DepthMatcher:
    """Filled by one thread and asked by another. `slop` is the most seconds between the stamps of a pair."""

    def __init__(self, slop: float) -> None:
        self._slop = slop
        self._changed = threading.Condition()
        self._images: deque[Image | CompressedImage] = deque(maxlen=_KEPT)
        self._silent = False

    def put(self, image: Image | CompressedImage) -> None:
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


def aligned_depth(
    image: Image | CompressedImage | None, colour: Header, shape: tuple[int, ...], slop: float
) -> np.ndarray:
    """Depth in metres for the colour image with this header and shape. Raises InputError if it does not fit."""
    if image is None:
        raise InputError("none has come")
    if abs(lead := _lead(image, colour)) > slop:
        raise InputError(f"the nearest stamp is {lead:+.3f} s from the image's, beyond depth_slop")
    frame, wanted = frame_of(image.header), frame_of(colour)
    if frame and wanted and frame != wanted:
        raise InputError(f"it is in the frame '{frame}', so not aligned to the image in '{wanted}'")
    depth = decode_compressed_depth(image) if hasattr(image, "format") else decode_depth(image)
    if depth.shape != shape[:2]:
        raise InputError(f"it is {depth.shape[1]}x{depth.shape[0]}, so not aligned to the {shape[1]}x{shape[0]} image")
    return depth


def _lead(image: Image | CompressedImage, colour: Header) -> float:
    return (nanoseconds(image.header.stamp) - nanoseconds(colour.stamp)) / 1e9
