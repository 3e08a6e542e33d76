"""Frames from a video file. It has no TF, so fruit get ids but no second view."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.images import check_size
from transpose_ros.perception.photos import Lens, take_upright
from transpose_ros.recordings.containers import is_whole
from transpose_ros.recordings.frame import Fault, Frame

_WHOLE = 0.95  # of the stated length, which some containers only estimate
_ERRORS_ONLY = 2


class Video:
    def __init__(self, path: Path, capture: cv2.VideoCapture, lens: Lens) -> None:
        self._path, self._capture, self._lens = path, capture, lens
        self.length = max(round(capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0) or None
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 0)  # its default differs between versions
        stored = round(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), round(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        check_size(*stored)
        self._doubts: list[str] = []
        if degrees := capture.get(cv2.CAP_PROP_ORIENTATION_META) % 360:
            upright, self._doubts = take_upright(lens, stored[::-1] if degrees % 180 else stored, stored)
            capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, int(upright))

    def __iter__(self) -> Iterator[Frame]:
        period = 1 / self._capture.get(cv2.CAP_PROP_FPS)
        count, stamp, doubts = 0, -period, [Fault(doubt) for doubt in self._doubts]
        if (bgr := self._capture.read()[1]) is None:
            raise InputError(f"{self._path} is empty or damaged: it has no frame that can be read")
        while bgr is not None:
            # Phones vary their rate, so each frame's own time comes first. Bare streams have none.
            stated = self._capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            count, stamp = count + 1, stated if stated > stamp else stamp + period
            rgb, size = cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB), bgr.shape[1::-1]
            bgr = self._capture.read()[1]
            short = bgr is None and max(count, stamp / period + 1) < _WHOLE * (self.length or 0) - 1
            ending = f"it ends after {count} of {self.length} frames"
            cut_off = short and not is_whole(self._path)
            if short and not cut_off:
                doubts.append(Fault("the video was trimmed, has longer sound, or is damaged inside", ending))
            yield Frame(stamp, rgb, self._lens.resized(*size), doubts=(*doubts, *map(Fault, self._lens.doubts(*size))))
            if cut_off:
                raise InputError(f"{self._path} is damaged or cut off: {ending}")


@contextmanager
def open_video(path: Path, lens: Lens) -> Iterator[Video]:
    name = str(path.absolute())
    if name.encode(errors="replace").decode() != name:  # OpenCV crashes on it
        raise InputError(f"{path}: OpenCV opens only paths that are valid UTF-8: rename it")
    # The complaints of FFmpeg and OpenCV name memory addresses and back ends, not the file.
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "0")
    logging: Any = getattr(cv2.utils, "logging", cv2)  # it moved between versions
    logging.setLogLevel(_ERRORS_ONLY)
    capture = cv2.VideoCapture(name, cv2.CAP_FFMPEG)
    try:
        if not (capture.isOpened() and capture.get(cv2.CAP_PROP_FPS) > 0):
            raise InputError(f"{path} is damaged, cut off or no video that OpenCV can read")
        yield Video(path, capture, lens)
    finally:
        capture.release()
