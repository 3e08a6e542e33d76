"""Seeded ways to spoil a sound message, for `fuzz`. Each changes the message that it is given."""

import array
import math
from random import Random
from typing import Any

from geometry_msgs.msg import TransformStamped
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from transpose_ros.ros.image import DEPTH_ENCODINGS, ENCODINGS

_FLOATS = (math.nan, math.inf, -math.inf, 0.0, -1.0, 1.0, 1e-300, 5e-324, 1e-6, 1e5, -1e7, 1e30, 1e155, -1e308)
_WHOLE = (0, 1, 2, 3, 5, 16, 239, 641, 65535, 65536, 2**31, 2**32 - 1)
_TEXTS = ("", " ", "/", "//", "/a/", "fruit_0", "world", "%s%n{}", "\n", "é果🍎", "x" * 70_000)
_MODELS = ("plumb_bob", "rational_polynomial", "equidistant", "omni")
_FORMATS = (
    "jpeg",
    "png",
    "h264",
    "bayer_rggb8; jpeg compressed ",
    "rgb8; png compressed rgb8",
    "16UC1; compressedDepth png",
    "16UC1; compressedDepth rvl",
    "32FC1; compressedDepth png",
    "32FC1; compressedDepth rvl",
)


def spoil_image(image: Image | CompressedImage, random: Random) -> None:
    ways: list[Any] = [_header, _data, _data]
    ways += [_format] if isinstance(image, CompressedImage) else [_layout, _layout, _reshape, _reshape]
    _apply(ways, image, random)


def spoil_info(info: CameraInfo, random: Random) -> None:
    _apply([_header, _matrix, _matrix, _matrix, _lens, _window], info, random)


def spoil_transform(transform: TransformStamped, random: Random) -> None:
    _apply([_header, _link, _numbers, _numbers], transform, random)


def _apply(ways: list[Any], message: Any, random: Random) -> None:
    for way in random.choices(ways, k=random.randint(1, 3)):
        way(message, random)


def _header(message: Any, random: Random) -> None:
    header = message.header
    if random.random() < 0.5:
        header.frame_id = random.choice(_TEXTS)
    elif random.random() < 0.8:
        header.stamp.sec = random.choice((0, -1, -(2**31), 2**31 - 1))
    else:
        header.stamp.nanosec = random.choice((10**9, 2**32 - 1))


def _data(image: Image | CompressedImage, random: Random) -> None:
    data = bytearray(image.data)
    # A compressed image's sizes and tables are at its front.
    start = random.randint(0, min(len(data), random.choice((30, 700, len(data)))))
    end = random.choice((start + 1, start + 4, start + 1000, len(data)))
    data[start:end] = random.choice((b"", random.randbytes(end - start), b"\xff" * (end - start), bytes(end - start)))
    image.data = array.array("B", data)


def _format(image: CompressedImage, random: Random) -> None:
    image.format = random.choice(_FORMATS + _TEXTS)


def _layout(image: Image, random: Random) -> None:
    field = random.choice(("width", "height", "step", "is_bigendian", "encoding"))
    values: dict[str, Any] = {"is_bigendian": (1, 255), "encoding": (*ENCODINGS, *DEPTH_ENCODINGS, "64FC4", *_TEXTS)}
    setattr(image, field, random.choice(values.get(field, _WHOLE)))


def _reshape(image: Image, random: Random) -> None:
    """A layout that adds up, so that it gets past the first checks."""
    image.encoding = random.choice((*ENCODINGS, *DEPTH_ENCODINGS))
    image.width, image.height = random.choice(((1, 1), (2, 2), (4, 3), (8, 6), (2, 3000), (3000, 2), (320, 240)))
    image.step = image.width * random.choice((1, 2, 3, 4, 8))
    image.data = array.array("B", random.randbytes(image.step * image.height * random.choice((2, 2, 2, 3, 6)) // 2))


def _matrix(info: CameraInfo, random: Random) -> None:
    matrix = getattr(info, random.choice("kkprr" if random.random() < 0.5 else "kp"))
    place = random.choice((slice(None), *range(len(matrix))))
    matrix[place] = random.choice(_FLOATS)


def _lens(info: CameraInfo, random: Random) -> None:
    info.distortion_model = random.choice(_MODELS if random.random() < 0.8 else _TEXTS)
    info.d = random.choices((*_FLOATS, *[0.0, 0.3, -0.5] * 8), k=random.choice((1, 4, 4, 5, 5, 8, 14, 1000)))


def _window(info: CameraInfo, random: Random) -> None:
    fields = [(info, name) for name in ("width", "height", "binning_x", "binning_y")]
    fields += [(info.roi, name) for name in ("x_offset", "y_offset", "width", "height")]
    setattr(*random.choice(fields), random.choice(_WHOLE))
    info.roi.do_rectify = random.random() < 0.5


def _link(transform: TransformStamped, random: Random) -> None:
    header, child = transform.header, transform.child_frame_id
    header.frame_id, transform.child_frame_id = random.choice(
        ((child, child), (header.frame_id, random.choice(_TEXTS)), (f"tag_{random.random()}", f"{random.random()}"))
    )


def _numbers(transform: TransformStamped, random: Random) -> None:
    placed = transform.transform
    fields = [(placed.translation, axis) for axis in "xyz"] + [(placed.rotation, axis) for axis in "xyzw"]
    setattr(*random.choice(fields), random.choice(_FLOATS))
