"""Image files."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.files import read_bytes, reading

SUFFIXES = (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".hdr")
OPAQUE = 200  # alpha above which a cut-out's pixel is free of its old surround
MOST_PIXELS = 130_000_000  # above a phone's 108 million, and nearly four times 8K

_JPEG_SCAN, _JPEG_END = b"\xff\xda", b"\xff\xd9"
_ORIENTATION = 0x0112  # the EXIF tag
_RADIANCE = re.compile(rb"#\?.{0,4000}?\n-Y (\d{1,9}) \+X (\d{1,9})", re.DOTALL)  # which Pillow does not know
_UNREADABLE = "not an image, or a damaged or cut-off one (JPEG, PNG, TIFF, BMP and WebP of up to 16 bits are read)"
_LIMIT = f"the limit is {MOST_PIXELS:,} pixels: scale it down"
_ONE_AT_A_TIME = threading.Lock()  # all threads share the filters of `warnings`


def check_size(width: int, height: int) -> None:
    if int(width) * int(height) > MOST_PIXELS:
        raise InputError(f"the image is {width}x{height}, and {_LIMIT}")


def check_encoded(data: bytes) -> None:
    """Refuse, without decoding them, bytes that are no image, a JPEG that is cut off, or past `MOST_PIXELS`."""
    if radiance := _RADIANCE.match(data):
        return check_size(int(radiance[2]), int(radiance[1]))
    with _pillow():
        header = Image.open(BytesIO(data))  # OpenCV cannot tell an image's size without decoding it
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


def size_before_turning(data: bytes) -> tuple[int, int] | None:
    """That of the stored pixels, if an EXIF tag has viewers, and OpenCV, turn or mirror them."""
    try:
        with _pillow():
            header, exif = Image.open(BytesIO(data)), Image.Exif()
            exif.load(header.info.get("exif", b""))  # `getexif` would decode a whole PNG
            return header.size if exif.get(_ORIENTATION) in range(2, 9) else None
    except InputError:
        return None  # OpenCV too passes over metadata that it cannot read


@contextmanager
def image_file(path: str | Path) -> Iterator[bytes]:
    """A file's bytes. Refusals within the block get its name."""
    with reading(path, "an image"):
        try:
            yield read_bytes(path)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def read_image(path: str | Path, flags: int) -> np.ndarray:
    """Read a file with OpenCV's IMREAD flags."""
    with image_file(path) as data:
        return decode_image(data, flags)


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


@contextmanager
def _pillow() -> Iterator[None]:
    try:
        with _ONE_AT_A_TIME, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about its own, lower limit, and about odd metadata
            yield
    except Image.DecompressionBombError as error:
        raise InputError(f"the image is too large, and {_LIMIT}") from error
    except Exception as error:  # each format's reader raises its own kinds
        raise InputError(_UNREADABLE) from error
