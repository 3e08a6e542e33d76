"""A path to the bag or video that it names."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from transpose_ros.perception.errors import InputError
from transpose_ros.recordings.bag import Bag
from transpose_ros.recordings.frame import Recording
from transpose_ros.recordings.selection import Request
from transpose_ros.recordings.storage import SUFFIXES, open_storage
from transpose_ros.recordings.video import open_video

_NOT_DIRECTLY = {
    ".bag": "is a ROS 1 bag: convert it with `rosbags-convert --src FILE --dst FOLDER`",
    ".zstd": "is part of a compressed bag: give its folder",
    ".yaml": "is no recording: give the bag's folder",
}


@contextmanager
def open_recording(path: Path, request: Request) -> Iterator[Recording]:
    if not path.exists():
        raise InputError(f"{path} does not exist")
    if path.is_file() and not path.stat().st_size:
        raise InputError(f"{path} is empty")
    if path.is_dir() or path.suffix in SUFFIXES:
        with open_storage(path) as storage:
            yield Bag(storage, request)
        return
    if path.suffix in _NOT_DIRECTLY:
        raise InputError(f"{path} {_NOT_DIRECTLY[path.suffix]}")
    if not request.camera:
        raise InputError(f"{path} is no bag, and a video holds no calibration: give --camera or --fov")
    for name, value in vars(request).items():
        if name != "camera" and value != getattr(Request, name):
            raise InputError(f"--{name.replace('_', '-')} is for bags: a video has no topics and no TF")
    with open_video(path, request.camera) as video:
        yield video
