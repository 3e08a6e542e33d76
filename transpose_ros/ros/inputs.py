"""The node's camera topics, and why any of them is silent."""

from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image

from transpose_ros.ros import topics
from transpose_ros.ros.depth import DepthMatcher
from transpose_ros.ros.image import decode, decode_compressed
from transpose_ros.ros.inbox import Inbox
from transpose_ros.ros.log import ERROR, WARN, Problem
from transpose_ros.ros.parameters import Parameters
from transpose_ros.ros.subscription import MatchedSubscription

_SILENCE = 3.0  # seconds without input before it is reported; discovery alone can take two


class Inputs:
    def __init__(self, node: Node, settings: Parameters) -> None:
        self.inbox = inbox = Inbox()
        image_topic = node.resolve_topic_name("image")
        compressed = settings.get("compressed", topics.is_compressed(image_topic))
        self.decode = decode_compressed if compressed else decode
        self.named_rectified = topics.is_rectified(image_topic)
        self.images = MatchedSubscription(
            node,
            _image_type(compressed),
            "image",
            inbox.put_image,
            reliability=settings.get("reliability"),
            type_cure=", or set compressed to true for a CompressedImage and to false for an Image",
        )
        remapped = node.resolve_topic_name("camera_info") != node.resolve_topic_name("camera_info", only_expand=True)
        info_name = "camera_info" if remapped else topics.camera_info_beside(image_topic)
        self.infos = MatchedSubscription(node, CameraInfo, info_name, inbox.put_info, take_latched=True)
        self.depths = DepthMatcher(settings.number("depth_slop"))
        self.depth: MatchedSubscription | None = None
        if name := settings.get("depth_topic"):
            depth_type = _image_type(topics.is_compressed(node.resolve_topic_name(name)))
            self.depth = MatchedSubscription(node, depth_type, name, self.depths.put)
        self.subscriptions = [self.images, self.infos, *filter(None, [self.depth])]
        self._uncalibrated_since: float | None = None

    def match(self) -> None:
        for subscription in self.subscriptions:
            subscription.match()

    def silences(self, now: float) -> list[Problem]:
        """`now` is on the steady clock."""
        problems, no_images = [], now - self.inbox.last_arrival > _SILENCE
        if no_images:
            problems.append(_silence(self.images, WARN, f"no images on {self.images.topic}"))
        if self.inbox.info is None and self.inbox.received:
            self._uncalibrated_since = self._uncalibrated_since or now
            if now - self._uncalibrated_since > _SILENCE / 2:
                lead = f"no camera_info on {self.infos.topic}: poses need the camera's calibration"
                problems.append(_silence(self.infos, ERROR, lead))
        elif self.inbox.info is None and no_images:
            problems.append(_silence(self.infos, WARN, f"no camera_info on {self.infos.topic}"))
        if self.depth and (mismatch := self.depth.mismatch()):
            problems.append(Problem(WARN, mismatch))
        return problems


def _silence(subscription: MatchedSubscription, level: bytes, lead: str) -> Problem:
    if not (mismatch := subscription.mismatch()):
        return Problem(level, f"{lead}: {subscription.whereabouts()}")
    return Problem(ERROR, f"{lead}: {mismatch}")


def _image_type(compressed: bool) -> type:
    return CompressedImage if compressed else Image
