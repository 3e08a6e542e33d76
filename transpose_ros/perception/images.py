"""Image files."""

import re
import warnings
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from transpose_ros.perception.errors import InputError

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".hdr")
OPAQUE = 200  # alpha above which a cut-out's pixel is free of its old surround
MOST_PIXELS = 130_000_000  # above a phone's 108 million, and nearly four times 8K

_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_RADIANCE = re.compile(rb"#\?.{0,4000}?\n-Y (\d{1,9}) \+X (\d{1,9})", re.DOTALL)  # which Pillow does not know
_UNREADABLE = "not an image, or a damaged or cut-off one (JPEG, PNG, TIFF, BMP and WebP are read)"
_LIMIT = f"the limit is {MOST_PIXELS:,} pixels: scale it down"


def check_size(width: int, height: int) -> None:
    if int(width) * int(height) > MOST_PIXELS:
        raise InputError(f"the image is {width}x{height}, and {_LIMIT}")


def check_encoded(data: bytes) -> None:
    """Refuse, without decoding them, bytes that are no image, a JPEG that is cut off, or past `MOST_PIXELS`."""
    if radiance := _RADIANCE.match(data):
        return check_size(int(radiance[2]), int(radiance[1]))
    header = _header(data)
    check_size(*header.size)
    # Some versions of OpenCV fill the rest of a cut-off JPEG with grey and report nothing. The marks are sought from
    # the front, past any thumbnail, since phones append a video to a photo.
    if (segments := getattr(header, "applist", None)) is not None:
        scan = data.find(_JPEG_SCAN, sum(len(content) for _, content in segments))
        if scan < 0 or data.find(_JPEG_END, scan) < 0:
            raise InputError("the JPEG is cut off")


def decode_image(data: bytes, flags: int) -> np.ndarray:
    """Check a file's bytes, and decode them with OpenCV's IMREAD flags."""
    check_encoded(data)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error as error:
        raise InputError(f"cannot decode the image: {error.err}") from error
    if image is None:
        raise InputError(_UNREADABLE)
    return image


def read_image(path: str | Path, flags: int) -> np.ndarray:
    """Read a file with OpenCV's IMREAD flags."""
    try:
        return decode_image(Path(path).read_bytes(), flags)
    except (OSError, InputError) as error:
        raise InputError(f"{path}: {error}") from error


def read_rgb(path: str | Path) -> np.ndarray:
    return cv2.cvtColor(read_image(path, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)


def read_cutout(path: Path) -> np.ndarray:
    """RGBA bytes."""
    image = read_image(path, cv2.IMREAD_UNCHANGED)
    if image.shape[2:] != (4,) or image.dtype != np.uint8:
        raise InputError(f"{path} is not a cut-out: it needs 8 bits a channel and an alpha channel")
    if image[..., 3].max() <= OPAQUE:
        raise InputError(f"{path} has no opaque pixel")
    return cv2.cvtColor(image, cv2.COLOR_BGRA2RGBA)


def write_rgb(path: str | Path, rgb: np.ndarray) -> None:
    try:
        Path(path).write_bytes(cv2.imencode(Path(path).suffix, cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1].tobytes())
    except (OSError, cv2.error) as error:
        raise InputError(f"{path}: cannot write the image: {error}") from error


def images_in(folder: Path, pattern: str = "*") -> list[Path]:
    """Without hidden ones, such as the `._photo.jpg` that macOS leaves beside each."""
    return sorted(path for path in folder.rglob(pattern) if path.suffix.lower() in SUFFIXES and path.name[0] != ".")


def _header(data: bytes) -> Image.Image:
    """OpenCV cannot tell an image's size without decoding it, and Pillow can."""
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about its own, lower limit, and about odd metadata
            return Image.open(BytesIO(data))
    except Image.DecompressionBombError as error:
        raise InputError(f"the image is too large, and {_LIMIT}") from error
    except Exception as error:  # each format's reader raises its own kinds
        raise InputError(_UNREADABLE) from error
