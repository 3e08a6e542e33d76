"""What a recording gives for each of its images."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from transpose_ros.perception.camera import Camera


class Fault(NamedTuple):
    """Why an image was skipped, or a doubt about one that was not."""

    kind: str  # the same words for every image that it befalls, so that they can be counted
    detail: str = ""


@dataclass(frozen=True, eq=False)
class Frame:
    stamp: float  # seconds
    rgb: np.ndarray
    camera: Camera
    frame_id: str = ""  # that the poses will be in
    camera_pose: np.ndarray | None = None
    depth: np.ndarray | None = None
    doubts: tuple[Fault, ...] = ()
    mount: np.ndarray | None = None  # where a rectified image is seen from, if no `camera_pose` holds that already


class Recording(Protocol):
    length: int | None  # in images, if known

    def __iter__(self) -> Iterator[Frame | Fault]:
        """Each image in turn, or why it cannot be used. Raises InputError where the file itself is damaged."""
