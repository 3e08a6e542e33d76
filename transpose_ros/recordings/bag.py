"""Frames from a ROS 2 bag."""

from collections.abc import Iterator

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.recordings.frame import Fault, Frame
from transpose_ros.recordings.pairing import Paired, Pairing
from transpose_ros.recordings.selection import COMPRESSED_IMAGE, Request, select
from transpose_ros.recordings.storage import Storage
from transpose_ros.ros.camera_info import read_camera
from transpose_ros.ros.depth import aligned_depth
from transpose_ros.ros.image import decode, decode_compressed
from transpose_ros.ros.stereo import mount
from transpose_ros.ros.topics import is_rectified
from transpose_ros.ros.transforms import nanoseconds


class Bag:
    def __init__(self, storage: Storage, request: Request) -> None:
        self._storage, self._request = storage, request
        self._topics = topics = select(storage.types, request)
        self._decode = decode_compressed if storage.types[topics.image] == COMPRESSED_IMAGE else decode
        self._rectified = is_rectified(topics.image) if request.rectified is None else request.rectified
        self.length: int | None = storage.counts[topics.image]

    def __iter__(self) -> Iterator[Frame | Fault]:
        for paired in Pairing(self._storage, self._topics, self._request):
            yield paired if isinstance(paired, Fault) else self._frame(paired)

    def _frame(self, paired: Paired) -> Frame | Fault:
        try:
            rgb = self._decode(paired.image)
        except InputError as error:
            return Fault("unreadable image", str(error))
        try:
            camera, sentences = self._camera(paired, rgb.shape[1], rgb.shape[0])
            stereo = self._rectified and not self._request.camera
            seat, more = mount(paired.info, self._request.stereo_frame) if stereo else (None, [])
        except InputError as error:
            return Fault("unusable calibration", str(error))
        depth, doubts = None, [Fault(sentence) for sentence in sentences + more]
        try:
            if self._topics.depth:
                depth = aligned_depth(paired.depth, paired.image.header, rgb.shape, self._request.depth_slop)
        except InputError as error:
            doubts.append(Fault("no depth image was used", str(error)))
        stamp, frame_id = nanoseconds(paired.image.header.stamp) / 10**9, self._request.fixed_frame or paired.frame_id
        if (pose := paired.camera_pose) is not None and seat is not None:
            pose, seat = pose @ seat, None
        return Frame(stamp, rgb, camera, frame_id, pose, depth, tuple(doubts), seat)

    def _camera(self, paired: Paired, width: int, height: int) -> tuple[Camera, list[str]]:
        if lens := self._request.camera:
            camera = lens.resized(width, height)
            doubt = "the image is rectified, but --camera describes the raw one: use the raw image or its camera_info"
            return camera, [doubt] * bool(self._rectified and camera.distortion) + lens.doubts(width, height)
        if not paired.info:
            raise InputError(f"the messages on {self._topics.camera_info} are damaged")
        return read_camera(paired.info, width, height, self._rectified)
