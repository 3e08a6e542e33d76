"""Whether a video file has all the bytes that it states. OpenCV does not tell a file's end from its being cut off."""

import struct
from pathlib import Path
from typing import BinaryIO

_MATROSKA = b"\x1a\x45\xdf\xa3"
_MOST_PARTS = 1_000_000  # a fragmented MP4 has two for each fragment


def is_whole(path: Path) -> bool:
    """For MP4, QuickTime, Matroska and WebM, whose top-level parts each state their length. False for any other."""
    with path.open("rb") as file:
        length_of = _element_length if file.read(4) == _MATROSKA else _box_length
        place, size = 0, path.stat().st_size
        for _ in range(_MOST_PARTS):
            if place >= size:
                break
            file.seek(place)
            if not (length := length_of(file)):
                break
            place += length
    return place == size


def _box_length(file: BinaryIO) -> int:
    short, _, long = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
    return long if short == 1 else short


def _element_length(file: BinaryIO) -> int:
    """Four bytes of id, then a number whose leading zeros count its further bytes."""
    number = file.read(12).ljust(12, b"\0")[4:]
    width = 9 - number[0].bit_length()
    return 4 + width + int.from_bytes(number[:width], "big") % 2 ** (7 * width)
