"""What an image's header says."""

from __future__ import annotations

from typing import TYPE_CHECKING

from transpose_ros.perception.errors import InputError
from transpose_ros.ros.frame_names import is_fruit_frame
from transpose_ros.ros.transforms import frame_of, is_time, nanoseconds

if TYPE_CHECKING:
    from std_msgs.msg import Header


def read_stamp(header: Header) -> int:
    if not is_time(header.stamp):
        raise InputError(f"the stamp ({header.stamp.sec} s, {header.stamp.nanosec} ns) is no time: fix the driver")
    return nanoseconds(header.stamp)


def read_frame(image: Header, info: Header, chosen: str | None) -> tuple[str, list[str]]:
    """The camera's optical frame, which may be nameless, and any doubts about it. `chosen` is the user's."""
    named, calibrated = frame_of(image), frame_of(info)
    frame, doubts = chosen.removeprefix("/") if chosen else named or calibrated, list[str]()
    if is_fruit_frame(frame):
        raise InputError(f"the camera's frame '{frame}' is named like a fruit's: set frame_id to another")
    if chosen:
        return frame, doubts
    if calibrated and calibrated != frame:
        doubts.append(
            f"the image is in '{frame}' but camera_info in '{calibrated}': remap camera_info if it is another "
            "camera's, or else set frame_id"
        )
    if frame.endswith("_link") and "optical" not in frame:
        doubts.append(
            f"'{frame}' is named like a body frame (x forward), but poses are along optical axes (z forward): "
            "set frame_id to the optical frame"
        )
    return frame, doubts
