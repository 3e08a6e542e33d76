"""A picture with the camera that took it, where the file may say to turn the picture and a lens may be only guessed."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.images import decode_image, image_file, size_before_turning

_AHEAD = 2  # photos; a large one takes longer to decode than the networks take to run
_DARK = 16  # all that is left of 12 bits that were stored as the low ones of 16


@dataclass(frozen=True)
class FieldOfView:
    """Stands in for a calibration, for images of any size."""

    degrees: float

    def __post_init__(self) -> None:
        self.resized(1, 1)  # refuses a bad angle before any image is read

    def resized(self, width: int, height: int) -> Camera:
        return Camera.from_fov(self.degrees, width, height)

    def fits(self, width: int, height: int) -> bool:
        return True

    def doubts(self, width: int, height: int) -> list[str]:
        return []


Lens = Camera | FieldOfView


class Photo(NamedTuple):
    rgb: np.ndarray
    camera: Camera
    doubts: list[str]


def read_photo(path: str | Path, lens: Lens) -> Photo:
    with image_file(path) as data:
        bgr, doubts = decode_image(data, cv2.IMREAD_COLOR), list[str]()
        if stored := size_before_turning(data):
            upright, doubts = take_upright(lens, bgr.shape[1::-1], stored)
            bgr = bgr if upright else decode_image(data, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        if bgr.max() < _DARK:
            doubts.append("it is nearly black: if it holds 10 or 12 bits in 16, scale them to the full range")
        height, width = bgr.shape[:2]
        camera = lens.resized(width, height)
        return Photo(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), camera, doubts + lens.doubts(width, height))


def read_photos(paths: Iterable[str], lens: Lens) -> Iterator[Future[Photo]]:
    """Each photo or its error, in order. The next ones are read while the caller works."""
    with ThreadPoolExecutor(_AHEAD) as pool:
        begun: deque[Future[Photo]] = deque()
        for path in paths:
            begun.append(pool.submit(read_photo, path, lens))
            if len(begun) > _AHEAD:
                yield begun.popleft()
        yield from begun


def take_upright(lens: Lens, upright: tuple[int, ...], stored: tuple[int, ...]) -> tuple[bool, list[str]]:
    """Whether to turn a picture as its file says, by its two sizes, and what the user should know of that.

    Some tools calibrate on pictures as they are shown and others as they are stored, and only the shape tells which.
    """
    if isinstance(lens, FieldOfView) or not lens.fits(*stored):
        return True, []
    if not lens.fits(*upright):
        return False, ["its metadata turns it, but the calibration is for the picture as stored, and so are the poses"]
    return True, [
        "its metadata turns it, and the calibration fits it both ways. It was taken as shown: "
        "if the calibration is for the picture as stored, remove the orientation tag"
    ]
