"""Image messages to arrays. Any object with the message's fields will do, such as one read from a bag."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import cv2
import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.images import check_size, decode_image

if TYPE_CHECKING:
    from sensor_msgs.msg import CompressedImage, Image


class Encoding(NamedTuple):
    channels: int
    channel_bytes: int
    conversion: int | None  # OpenCV's code for the way to RGB


# ROS names a Bayer pattern from its first pixel, OpenCV from the second pixel of its second row.
_BAYER = {
    "bayer_rggb": cv2.COLOR_BayerBG2RGB,
    "bayer_bggr": cv2.COLOR_BayerRG2RGB,
    "bayer_gbrg": cv2.COLOR_BayerGR2RGB,
    "bayer_grbg": cv2.COLOR_BayerGB2RGB,
}
_LAYOUTS = {
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
    "mono": (1, cv2.COLOR_GRAY2RGB),
    **{name: (1, conversion) for name, conversion in _BAYER.items()},
}
_PACKED = {
    **{
        f"{name}{8 * size}": Encoding(channels, size, conversion)
        for name, (channels, conversion) in _LAYOUTS.items()
        for size in (1, 2)
    },
    **dict.fromkeys(("yuyv", "yuv422_yuy2"), Encoding(2, 1, cv2.COLOR_YUV2RGB_YUY2)),
    **dict.fromkeys(("uyvy", "yuv422"), Encoding(2, 1, cv2.COLOR_YUV2RGB_UYVY)),
}
# What cv_bridge calls an OpenCV image whose encoding was not given.
_UNNAMED = {"8UC1": "mono8", "8UC3": "bgr8", "8UC4": "bgra8", "16UC3": "bgr16", "16UC4": "bgra16"}
_HALF_CHROMA = {"nv12": cv2.COLOR_YUV2RGB_NV12, "nv21": cv2.COLOR_YUV2RGB_NV21}
ENCODINGS = (*_PACKED, *_HALF_CHROMA, "nv24", *_UNNAMED)
DEPTH_ENCODINGS = {"16UC1": ("u2", 0.001), "32FC1": ("f4", 1.0), "mono16": ("u2", 0.001)}  # type, metres per unit

# BT.601 in video range, as OpenCV reads every other YUV layout. It has no such conversion for 4:4:4.
_YUV_TO_RGB = np.array([[1.164, 0, 1.596], [1.164, -0.392, -0.813], [1.164, 2.017, 0]])
_YUV_BLACK = (16, 128, 128)
_DARK = 16  # 12 bits that were not shifted to the top of 16 stay under this


def decode(image: Image) -> np.ndarray:
    """The pixels as uint8 (H, W, 3). Packed rgb8 is not copied: the result shares the message's memory."""
    encoding = _UNNAMED.get(image.encoding, image.encoding.lower())
    if encoding in _HALF_CHROMA:
        _require_pairs(image, image.width, image.height)
        return cv2.cvtColor(np.ascontiguousarray(_planes(image, 3)[:, : image.width]), _HALF_CHROMA[encoding])
    if encoding == "nv24":
        return _decode_nv24(image)
    if encoding not in _PACKED:
        if image.encoding in DEPTH_ENCODINGS:
            raise InputError(f"the encoding '{image.encoding}' is for depth: take a colour topic as the image")
        raise InputError(f"cannot read the encoding '{image.encoding}'; set the driver to {', '.join(ENCODINGS)}")
    channels, channel_bytes, conversion = _PACKED[encoding]
    rows = _rows(image, channels * channel_bytes)
    if channels == 2:
        _require_pairs(image, image.width)
    high_byte = 0 if image.is_bigendian else -1
    pixels = np.ascontiguousarray(rows.reshape(image.height, image.width, channels, channel_bytes)[..., high_byte])
    return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


def decode_compressed(image: CompressedImage) -> np.ndarray:
    """The pixels as uint8 (H, W, 3). The codec is judged by the content: drivers often get `format` wrong."""
    original, _, transport = image.format.partition(";")
    if "compressedDepth" in transport:
        raise InputError(f"the format '{image.format}' is for depth: take a colour topic as the image")
    stored = transport.partition("compressed")[2].strip()
    try:
        # The calibration describes the pixels as stored, whatever an EXIF tag says.
        pixels = decode_image(bytes(image.data), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_IGNORE_ORIENTATION)
    except InputError as error:
        raise InputError(f"cannot read the compressed image ('{image.format}'): {error}") from error
    if pixels.ndim == 3:
        return pixels if stored.startswith("rgb") else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)
    # image_transport passes a Bayer mosaic on as it is, unless it says that it made it mono.
    return cv2.cvtColor(pixels, _BAYER.get((stored or original).rstrip("168"), cv2.COLOR_GRAY2RGB))


def decode_depth(image: Image) -> np.ndarray:
    """z in metres as float32 (H, W). Holes stay as they came: zero, NaN or infinity."""
    if image.encoding not in DEPTH_ENCODINGS:
        raise InputError(f"cannot read the depth encoding '{image.encoding}'; the usual ones are 16UC1 and 32FC1")
    kind, unit = DEPTH_ENCODINGS[image.encoding]
    dtype = np.dtype(kind).newbyteorder(">" if image.is_bigendian else "<")
    with np.errstate(invalid="ignore"):  # signalling NaNs
        return np.ascontiguousarray(_rows(image, dtype.itemsize)).view(dtype).astype(np.float32) * np.float32(unit)


def image_doubts(image: Image | CompressedImage, rgb: np.ndarray) -> list[str]:
    """Why the decoded pixels may not be what the camera saw, as sentences."""
    doubts, encoding = [], getattr(image, "encoding", "")
    if _UNNAMED.get(encoding, "").startswith("bgr"):
        doubts.append(
            f"the encoding '{encoding}' does not say which channel is red, so OpenCV's {_UNNAMED[encoding]} is "
            "assumed: name the encoding where the message is made"
        )
    if rgb[::8, ::8].max() < _DARK:
        doubts.append("the image is black: check the lens cap and the exposure, and that 16-bit values use all 16 bits")
    return doubts


def _decode_nv24(image: Image) -> np.ndarray:
    planes, height, width = _planes(image, 6), image.height, image.width
    chroma = planes[height:].reshape(height, -1, 2)
    yuv = np.dstack([planes[:height, :width], chroma[:, :width]])
    return cv2.transform(yuv, np.column_stack([_YUV_TO_RGB, -_YUV_TO_RGB @ _YUV_BLACK]))


def _planes(image: Image, half_planes: int) -> np.ndarray:
    """The padded rows of the luma plane, and then as many of that length as the chroma plane fills."""
    count, size, stride = image.height * half_planes // 2, len(image.data), image.step
    # V4L2's step is that of the luma plane. Some drivers raise it, so that step * height is the size as elsewhere.
    if size == image.step * image.height:
        stride = 2 * image.step // half_planes
    _check_layout(image, stride, image.width)
    if size != stride * count:
        raise InputError(f"{_name(image)} has {size} bytes, but its planes need {stride * count}")
    return np.frombuffer(image.data, np.uint8).reshape(count, stride)


def _rows(image: Image, pixel_bytes: int) -> np.ndarray:
    """Each row's bytes, without its padding."""
    row_bytes, size = image.width * pixel_bytes, image.step * image.height
    _check_layout(image, image.step, row_bytes)
    if len(image.data) != size:
        raise InputError(f"{_name(image)} has {len(image.data)} bytes, but step * height is {size}")
    return np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)[:, :row_bytes]


def _check_layout(image: Image, stride: int, row_bytes: int) -> None:
    if not image.width or not image.height:
        raise InputError(f"{_name(image)} is empty")
    check_size(image.width, image.height)
    if stride < row_bytes:
        raise InputError(f"{_name(image)} has step {stride}, but a row needs {row_bytes} bytes")


def _require_pairs(image: Image, *sides: int) -> None:
    for name, side in zip(("width", "height"), sides, strict=False):
        if side % 2:
            raise InputError(f"{_name(image)} has an odd {name}, but its pixels come in pairs")


def _name(image: Image) -> str:
    return f"the {image.width}x{image.height} {image.encoding} image"
