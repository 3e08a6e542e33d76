"""What an image topic's name says, by the conventions of image_transport and image_proc. Names are absolute."""

import re

_COMPRESSED = "/compressed"


def is_compressed(image_topic: str) -> bool:
    return image_topic.endswith(_COMPRESSED)


def is_rectified(image_topic: str) -> bool:
    return not {"rect", "rectified"}.isdisjoint(re.split("[/_]", image_topic))


def camera_info_beside(image_topic: str) -> str:
    namespace, _, _ = image_topic.removesuffix(_COMPRESSED).rpartition("/")
    return f"{namespace}/camera_info"
