"""What an image topic's name says, by the conventions of image_transport and image_proc. Names are absolute."""

import re

_COMPRESSED = re.compile("/compressed(Depth)?$")


def is_compressed(image_topic: str) -> bool:
    return _COMPRESSED.search(image_topic) is not None


def is_rectified(image_topic: str) -> bool:
    return not {"rect", "rectified"}.isdisjoint(re.split("[/_]", image_topic))


def camera_info_beside(image_topic: str) -> str:
    namespace, _, _ = _COMPRESSED.sub("", image_topic).rpartition("/")
    return f"{namespace}/camera_info"
