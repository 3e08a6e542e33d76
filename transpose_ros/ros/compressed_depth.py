"""Depth images as image_transport's compressedDepth sends them. Any object with the message's fields will do."""

from __future__ import annotations

import struct
from typing import TYPE_CHECKING

import cv2
import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.images import check_size, decode_image
from transpose_ros.ros.image import DEPTH_ENCODINGS

if TYPE_CHECKING:
    from sensor_msgs.msg import CompressedImage

_PREFIX = struct.Struct("<4xff")  # a and b: float depth is sent as the whole number a / z + b
_RVL_SIZE = struct.Struct("<II")
_PNG = b"\x89PNG"
_LONGEST_NUMBER = 10  # nibbles
_DAMAGED = "the compressed depth image is damaged or cut off"


def decode_compressed_depth(image: CompressedImage) -> np.ndarray:
    """z in metres as float32 (H, W), with zero in the holes."""
    encoding, _, transport = image.format.partition(";")
    if encoding not in DEPTH_ENCODINGS:
        raise InputError(f"the depth format '{image.format}' gives no unit: it must begin with 16UC1 or 32FC1")
    data, (kind, unit) = bytes(image.data), DEPTH_ENCODINGS[encoding]
    if kind == "u2" and data.startswith(_PNG):  # from the plain `compressed` transport
        return _png(data) * np.float32(unit)
    if len(data) < _PREFIX.size + _RVL_SIZE.size:
        raise InputError(_DAMAGED)
    levels = (_rvl if "rvl" in transport else _png)(data[_PREFIX.size :])
    if kind == "u2":
        return levels * np.float32(unit)
    a, b = np.array(_PREFIX.unpack_from(data), np.float32)
    with np.errstate(all="ignore"):  # what is not finite is a hole
        return np.where(levels > 0, a / (levels - b), np.float32(0))


def _png(data: bytes) -> np.ndarray:
    levels = decode_image(data, cv2.IMREAD_UNCHANGED)
    if levels.dtype != np.uint16 or levels.ndim != 2:
        raise InputError("the compressed depth image is not one channel of 16 bits: use the compressedDepth topic")
    return levels.astype(np.float32)


def _rvl(data: bytes) -> np.ndarray:
    """Wilson's RVL: again and again, a count of holes, a count of pixels, and those pixels' zigzag-coded steps."""
    width, height = _RVL_SIZE.unpack_from(data)
    check_size(width, height)
    numbers = _varints(data[_RVL_SIZE.size :])
    counts: list[int] = []  # the places in `numbers` of each pair of counts
    place = pixels = 0
    while pixels < width * height and place + 2 <= len(numbers):
        holes, filled = numbers[place : place + 2].tolist()
        counts += place, place + 1
        place, pixels = place + 2 + filled, pixels + holes + filled
    if not counts or pixels != width * height or place > len(numbers):
        raise InputError(_DAMAGED)
    steps = np.delete(numbers[:place], counts)
    measured = np.repeat(np.tile([False, True], len(counts) // 2), numbers[counts])
    levels = np.zeros(pixels, np.float32)
    levels[measured] = np.cumsum((steps >> 1) ^ -(steps & 1))
    return levels.reshape(height, width)


def _varints(data: bytes) -> np.ndarray:
    """A nibble holds three bits of a number, lowest first, under a flag for "more". Words are read from the top."""
    octets = np.frombuffer(data, "<u4", len(data) // 4).byteswap().view(np.uint8)
    nibbles = np.column_stack([octets >> 4, octets & 15]).ravel()
    ends = np.flatnonzero(nibbles < 8)
    lengths = np.diff(ends, prepend=-1)
    if (longest := lengths.max(initial=0)) > _LONGEST_NUMBER:
        raise InputError(_DAMAGED)
    numbers = nibbles[ends].astype(np.int64)
    for back in range(1, longest):
        longer = np.flatnonzero(lengths > back)
        numbers[longer] = numbers[longer] << 3 | nibbles[ends[longer] - back] & 7
    return numbers
