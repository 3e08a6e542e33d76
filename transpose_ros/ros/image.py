"""Image messages to arrays. Any object with the message's fields will do, such as one read from a bag."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from transpose_ros.perception.errors import InputError

if TYPE_CHECKING:
    from sensor_msgs.msg import CompressedImage, Image


class Encoding(NamedTuple):
    channels: int
    channel_bytes: int
    conversion: int | None  # OpenCV's code for the way to RGB


_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    # ROS names a Bayer pattern from its first pixel, OpenCV from the second pixel of its second row.
    "bayer_rggb": (1, cv2.COLOR_BayerBG2RGB),
    "bayer_bggr": (1, cv2.COLOR_BayerRG2RGB),
    "bayer_gbrg": (1, cv2.COLOR_BayerGR2RGB),
    "bayer_grbg": (1, cv2.COLOR_BayerGB2RGB),
}
# 8UC3 and its kin are left out: they do not say which channel is red, and a wrong guess changes a fruit's class.
ENCODINGS = {
    **{
        f"{name}{8 * size}": Encoding(channels, size, conversion)
        for name, (channels, conversion) in _LAYOUTS.items()
        for size in (1, 2)
    },
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), Encoding(2, 1, cv2.COLOR_YUV2RGB_YUY2)),
    **dict.fromkeys(("uyvy", "yuv422"), Encoding(2, 1, cv2.COLOR_YUV2RGB_UYVY)),
}
_DEPTH_ENCODINGS = {"16UC1": ("u2", 0.001), "32FC1": ("f4", 1.0)}  # the type, and metres per unit

_JPEG_START, _JPEG_SCAN, _JPEG_END = b"\xff\xd8", b"\xff\xda", b"\xff\xd9"


def decode(image: Image) -> np.ndarray:
    """The pixels as uint8 (H, W, 3). Packed rgb8 is not copied: the result shares the message's memory."""
    if image.encoding not in ENCODINGS:
        raise InputError(f"cannot read the encoding '{image.encoding}'; the known ones are {', '.join(ENCODINGS)}")
    channels, channel_bytes, conversion = ENCODINGS[image.encoding]
    rows = _rows(image, channels * channel_bytes)
    if channels == 2 and image.width % 2:
        raise InputError(f"{_name(image)} has an odd width, but its pixels come in pairs")
    high_byte = 0 if image.is_bigendian else -1
    pixels = np.ascontiguousarray(rows.reshape(image.height, image.width, channels, channel_bytes)[..., high_byte])
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_compressed(image: CompressedImage) -> np.ndarray:
    """The pixels as uint8 (H, W, 3), judged by the content: drivers often get `format` wrong."""
    data = bytes(image.data)
    # Some versions of OpenCV fill the rest of a cut-off JPEG with grey and report nothing.
    cut_off = not data or (data.startswith(_JPEG_START) and data.rfind(_JPEG_END) < data.rfind(_JPEG_SCAN))
    # The calibration describes the pixels as stored, whatever an EXIF tag says.
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    bgr = None if cut_off else cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    if bgr is None:
        raise InputError(f"the compressed image ('{image.format}') is cut off, or is no JPEG, PNG or TIFF")
    return cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB)


def decode_depth(image: Image) -> np.ndarray:
    """z in metres as float32 (H, W). Holes stay as they came: zero, NaN or infinity."""
    if image.encoding not in _DEPTH_ENCODINGS:
        known = " and ".join(_DEPTH_ENCODINGS)
        raise InputError(f"cannot read the depth encoding '{image.encoding}'; the known ones are {known}")
    kind, unit = _DEPTH_ENCODINGS[image.encoding]
    dtype = np.dtype(kind).newbyteorder(">" if image.is_bigendian else "<")
    return np.ascontiguousarray(_rows(image, dtype.itemsize)).view(dtype).astype(np.float32) * np.float32(unit)


def _rows(image: Image, pixel_bytes: int) -> np.ndarray:
    """Each row's bytes, without its padding."""
    what, row_bytes, size = _name(image), image.width * pixel_bytes, image.step * image.height
    if not image.width or not image.height:
        raise InputError(f"{what} is empty")
    if image.step < row_bytes:
        raise InputError(f"{what} has step {image.step}, but a row needs {row_bytes} bytes")
    if len(image.data) != size:
        raise InputError(f"{what} has {len(image.data)} bytes, but step * height is {size}")
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)[:, :row_bytes]


def _name(image: Image) -> str:
    return f"the {image.width}x{image.height} {image.encoding} image"
