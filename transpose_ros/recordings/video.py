"""Frames from a video file. It has no TF, so fruit get ids but no second view."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.recordings.frame import Frame

_WHOLE = 0.95  # of the stated length, which some containers only estimate
_ERRORS_ONLY = 2


class Video:
    def __init__(self, path: Path, capture: cv2.VideoCapture, camera: Camera) -> None:
        self._path, self._capture, self._camera = path, capture, camera
        self.length = max(round(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None

    def __iter__(self) -> Iterator[Frame]:
        period = 1 / self._capture.get(cv2.CAP_PROP_FPS)
        count, stamp = 0, -period
        while (bgr := self._capture.read()[1]) is not None:
            # Phones vary their rate, so each frame's own time comes first. Bare streams have none.
            stated = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            count, stamp = count + 1, stated if stated > stamp else stamp + period
            camera = self._camera.resized(bgr.shape[1], bgr.shape[0])
            yield Frame(stamp, cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), camera)
        if not count:
            raise InputError(f"{self._path} is empty or damaged: it has no frame that can be read")
        if self.length and max(count, stamp / period + 1) < _WHOLE * self.length - 1:
            raise InputError(f"{self._path} is damaged or cut off: it ends after {count} of {self.length} frames")


@contextmanager
def open_video(path: Path, camera: Camera) -> Iterator[Video]:
    # The complaints of FFmpeg and OpenCV name memory addresses and back ends, not the file.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "0")
    logging: Any = getattr(cv2.utils, "logging", cv2)  # it moved between versions
    logging.setLogLevel(_ERRORS_ONLY)
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if not (capture.isOpened() and capture.get(cv2.CAP_PROP_FPS) > 0):
            raise InputError(f"{path} is damaged, cut off or no video that OpenCV can read")
        yield Video(path, capture, camera)
    finally:
        capture.release()
