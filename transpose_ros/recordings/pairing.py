"""Each image of a bag with the calibration, camera pose and depth image of its moment."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.tracking.tracker import REWOUND
from transpose_ros.recordings.frame import Fault
from transpose_ros.recordings.selection import Request, Topics
from transpose_ros.recordings.storage import Record, Storage
from transpose_ros.ros.transforms import NotYetError, TransformBuffer, TransformError, nanoseconds

WAIT_NS = 10**9  # of the recorder's clock, for TF and depth that come after their image
MAX_HELD = 64  # images that wait, and as many depth images


class Paired(NamedTuple):
    """Messages as the bag holds them."""

    image: Any
    info: Any
    frame_id: str  # the camera's
    camera_pose: np.ndarray | None = None
    depth: Any = None  # the nearest in time, however far that is


class Pairing:
    """One pass over the bag. Images wait in order, and never for long, so memory does not grow."""

    def __init__(self, storage: Storage, topics: Topics, request: Request) -> None:
        self._storage, self._topics, self._request = storage, topics, request
        self._transforms = TransformBuffer()
        self._refused = ""  # why the last invalid transform was left out
        self._waiting: deque[tuple[int, Paired | Fault]] = deque()  # with the time of recording
        self._depths: deque[Any] = deque(maxlen=MAX_HELD)
        self._info: Any = None
        self._stamp_ns = 0

    def __iter__(self) -> Iterator[Paired | Fault]:
        topics = self._topics
        self._read_ahead()
        wanted = filter(None, [topics.image, topics.camera_info, topics.depth, *topics.tf, *topics.tf_static])
        try:
            for record in self._storage.records(set(wanted)):
                if record.topic == topics.image:
                    yield from self._take_image(record)
                elif record.message:
                    self._take_other(record)
                yield from self._release(record.recorded_ns)
        except InputError:
            yield from self._release()  # what came before the damage still counts
            raise
        yield from self._release()

    def _read_ahead(self) -> None:
        """A recorder finds topics in any order, so the first calibration and static TF also serve earlier images."""
        with suppress(InputError):  # the main pass will reach the damage
            infos = self._storage.records({self._topics.camera_info or ""})
            self._info = next((record.message for record in infos if record.message), None)
            known = set()
            for record in self._storage.records(self._topics.tf_static):
                for transform in record.message.transforms if record.message else ():
                    if transform.child_frame_id not in known:
                        known.add(transform.child_frame_id)
                        self._add_transform(transform, static=True)

    def _take_image(self, record: Record) -> Iterator[Paired | Fault]:
        if not (image := record.message):
            self._waiting.append((record.recorded_ns, Fault("unreadable image", "the message is damaged")))
            return
        previous_ns, self._stamp_ns = self._stamp_ns, nanoseconds(image.header.stamp)
        if previous_ns - self._stamp_ns >= REWOUND * 1e9:
            yield from self._release()
            self._transforms.clear()
            self._depths.clear()
        frame_id = self._request.frame_id or image.header.frame_id or (self._info.header.frame_id if self._info else "")
        self._waiting.append((record.recorded_ns, Paired(image, self._info, frame_id.removeprefix("/"))))

    def _take_other(self, record: Record) -> None:
        if record.topic == self._topics.camera_info:
            self._info = record.message
        elif record.topic == self._topics.depth:
            self._depths.append(record.message)
        else:
            for transform in record.message.transforms:
                self._add_transform(transform, static=record.topic in self._topics.tf_static)

    def _add_transform(self, transform: Any, static: bool) -> None:
        try:
            self._transforms.add(transform, static)
        except TransformError as error:
            self._refused = f" (also, {error})"

    def _release(self, now_ns: float = np.inf) -> Iterator[Paired | Fault]:
        while self._waiting:
            recorded_ns, held = self._waiting[0]
            patient = now_ns - recorded_ns <= WAIT_NS and len(self._waiting) < MAX_HELD
            if (done := held if isinstance(held, Fault) else self._complete(held, patient)) is None:
                return
            self._waiting.popleft()
            yield done

    def _complete(self, held: Paired, patient: bool) -> Paired | Fault | None:
        """None if it is worth waiting for more messages."""
        stamp_ns = nanoseconds(held.image.header.stamp)
        gaps = [nanoseconds(depth.header.stamp) - stamp_ns for depth in self._depths]
        if self._topics.depth and patient and max(gaps, default=-1) < 0:
            return None
        if gaps:
            held = held._replace(depth=self._depths[gaps.index(min(gaps, key=abs))])
        if not self._request.fixed_frame:
            return held
        if not held.frame_id:
            return Fault("no camera pose", "the image names no frame: give it with --frame-id")
        try:
            pose = self._transforms.lookup(self._request.fixed_frame, held.frame_id, stamp_ns)
        except TransformError as error:
            if patient and isinstance(error, NotYetError):
                return None
            return Fault("no camera pose", f"{error}{self._refused}")
        return held._replace(camera_pose=pose)
