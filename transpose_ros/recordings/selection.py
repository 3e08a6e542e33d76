"""Which of a bag's topics are read."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.photos import Lens
from transpose_ros.ros.depth import SLOP
from transpose_ros.ros.stereo import FRAMES
from transpose_ros.ros.topics import camera_info_beside

IMAGE, COMPRESSED_IMAGE = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
CAMERA_INFO, TF = "sensor_msgs/msg/CameraInfo", "tf2_msgs/msg/TFMessage"


@dataclass(frozen=True)
class Request:
    """What the user stated. The bag supplies the rest."""

    camera: Lens | None = None
    image: str | None = None
    camera_info: str | None = None
    depth: str | None = None
    depth_slop: float = SLOP
    fixed_frame: str | None = None
    frame_id: str | None = None
    rectified: bool | None = None
    stereo_frame: str | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.depth_slop <= 1:
            raise InputError(f"--depth-slop must be from 0 to 1 second, not {self.depth_slop}")
        if self.stereo_frame not in (None, *FRAMES):
            raise InputError(f"--stereo-frame must be one of {', '.join(FRAMES)}, not '{self.stereo_frame}'")


class Topics(NamedTuple):
    image: str
    camera_info: str | None
    depth: str | None
    tf: list[str]
    tf_static: list[str]


def select(types: Mapping[str, str], request: Request) -> Topics:
    """`types` has the message type of each topic that holds messages."""

    def having(*kinds: str) -> list[str]:
        return sorted(topic for topic, kind in types.items() if kind in kinds)

    pictures = having(IMAGE, COMPRESSED_IMAGE)
    depth = _named(request.depth, pictures, "depth images", "--depth") if request.depth else None
    images = [topic for topic in pictures if topic != depth and not topic.endswith("/compressedDepth")]
    if not images:
        raise InputError(f"the bag has no images to track. Its topics: {', '.join(sorted(types))}")
    if len(images) > 1 and not request.image:
        raise InputError(f"the bag has several image topics: {', '.join(images)}. Choose one with --image")
    image = _named(request.image or images[0], images, "images", "--image")

    if request.camera and request.camera_info:
        raise InputError("--camera-info gives the calibration: leave out either that, or --camera and --fov")
    info = request.camera_info or camera_info_beside(image)
    cure = "--camera-info, or give a calibration file with --camera, or a field of view with --fov"
    camera_info = None if request.camera else _named(info, having(CAMERA_INFO), "calibration", cure)

    # Robots that share a network remap TF into their namespaces. Another robot's would name the same frames.
    ours = [topic for topic in having(TF) if request.fixed_frame and image.startswith(topic.rpartition("/")[0] + "/")]
    tf, tf_static = ([topic for topic in ours if topic.endswith(name)] for name in ("/tf", "/tf_static"))
    if request.fixed_frame and not (tf or tf_static):
        raise InputError("the bag has no /tf or /tf_static: record them too, or leave out --fixed-frame")
    return Topics(image, camera_info, depth, tf, tf_static)


def _named(name: str, candidates: list[str], what: str, cure: str) -> str:
    for topic in candidates:
        if topic.lstrip("/") == name.lstrip("/"):
            return topic
    others = ", ".join(candidates) or "none"
    raise InputError(f"the bag has no {what} on {name}. Topics of that type: {others}. Choose one with {cure}")
