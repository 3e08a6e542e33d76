"""From an image message to all that the pipeline needs to know of it."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.tracking.tracker import REWOUND
from transpose_ros.ros import stereo
from transpose_ros.ros.camera_info import read_camera
from transpose_ros.ros.headers import read_frame, read_stamp
from transpose_ros.ros.image import image_doubts
from transpose_ros.ros.inputs import Inputs
from transpose_ros.ros.listener import TransformListener
from transpose_ros.ros.parameters import Parameters


class Shot(NamedTuple):
    header: Header  # in the camera's frame
    stamp_ns: int
    rgb: np.ndarray
    camera: Camera
    mount: np.ndarray | None  # where a rectified image is seen from, if not from that frame
    camera_pose: np.ndarray | None  # in the fixed frame, with the mount
    depth: np.ndarray | None
    waited: float  # seconds, for TF and depth
    doubts: list[str]


class ShotReader:
    """Pairs each image with its calibration, its camera's pose and its depth.

    Each step runs within `refusing` of its name, so that an InputError can be counted by its cause. `on_break` is told
    why an image does not carry on from the last one.
    """

    def __init__(
        self,
        inputs: Inputs,
        settings: Parameters,
        listener: TransformListener | None = None,
        refusing: Callable[[str], AbstractContextManager] = nullcontext,
        on_break: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._inputs, self._settings, self._listener = inputs, settings, listener
        self._refusing, self._on_break = refusing, on_break
        self._newest_ns = 0  # of the last image that was read
        self._frame: str | None = None

    def read(self, image: Image | CompressedImage) -> Shot:
        settings, inputs, stamp = self._settings, self._inputs, image.header.stamp
        with self._refusing("image"):
            stamp_ns, rgb = read_stamp(image.header), inputs.decode(image)
        with self._refusing("calibration"):
            (height, width, _), rectified = rgb.shape, settings.get("rectified", inputs.named_rectified)
            info = inputs.inbox.info_for((width, height), stamp, settings.number("max_wait"))
            camera, of_camera = read_camera(info, width, height, rectified)
            mount, of_mount = stereo.mount(info, settings.get("stereo_frame")) if rectified else (None, [])
        self._follow_time(stamp_ns)
        start = time.perf_counter()
        with self._refusing("TF"):
            frame, of_frame = read_frame(image.header, info.header, settings.get("frame_id"))
            doubts = [*image_doubts(image, rgb), *of_camera, *of_mount, *of_frame]
            pose = self._camera_pose(frame, stamp_ns, doubts)
        if pose is not None and mount is not None:
            pose = pose @ mount
        depth = self._depth(image.header, rgb.shape, doubts)
        if self._frame not in (None, frame):
            self._on_break(f"the camera's frame changed from '{self._frame}' to '{frame}'")
        self._newest_ns, self._frame = stamp_ns, frame
        header = Header(stamp=stamp, frame_id=frame)
        return Shot(header, stamp_ns, rgb, camera, mount, pose, depth, time.perf_counter() - start, doubts)

    def _follow_time(self, stamp_ns: int) -> None:
        if self._newest_ns - stamp_ns >= REWOUND * 1e9:
            old_ns, self._newest_ns = self._newest_ns, stamp_ns
            self._on_break(f"the stamps went back by {(old_ns - stamp_ns) / 1e9:.3f} s")
            self._inputs.depths.clear()
            if self._listener:
                self._listener.rewind(old_ns, stamp_ns)

    def _camera_pose(self, frame: str, stamp_ns: int, doubts: list[str]) -> np.ndarray | None:
        if not frame:
            fault = "the image names no frame, so there is no TF: set the frame_id parameter"
            if self._listener:
                raise InputError(fault)
            doubts.append(fault)
        return self._listener.pose_of(frame, stamp_ns, self._settings.number("max_wait")) if self._listener else None

    def _depth(self, colour: Header, shape: tuple[int, ...], doubts: list[str]) -> np.ndarray | None:
        if self._inputs.depth:
            try:
                return self._inputs.depths.match(colour, shape, self._settings.number("max_wait"))
            except InputError as error:
                doubts.append(f"no depth image from {self._inputs.depth.topic} was used: {error}")
        return None
