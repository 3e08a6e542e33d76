"""pose_node: images in, poses of fruit out."""

import time

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, CompressedImage, Image
from std_msgs.msg import Header

from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.ros import topics
from transpose_ros.ros.camera_info import read_camera
from transpose_ros.ros.health import Health
from transpose_ros.ros.image import decode, decode_compressed
from transpose_ros.ros.inbox import Inbox
from transpose_ros.ros.outputs import Outputs
from transpose_ros.ros.parameters import AUTO, Parameters
from transpose_ros.ros.subscription import MatchedSubscription


class PoseNode(Node):
    """An executor fills the inbox while another thread calls `step`, so a slow model stalls no callback."""

    def __init__(self) -> None:
        super().__init__("pose_node")
        self._settings = settings = Parameters(self)
        self._estimator = PoseEstimator(
            model=settings.get("model"), device=settings.get("device", AUTO), threads=settings.get("threads")
        )
        self._outputs = Outputs(self)

        self._inbox = inbox = Inbox()
        image_topic = self.resolve_topic_name("image")
        image_type, self._decode = (
            (CompressedImage, decode_compressed) if topics.is_compressed(image_topic) else (Image, decode)
        )
        self._named_rectified = topics.is_rectified(image_topic)
        self._images = MatchedSubscription(
            self, image_type, "image", inbox.put_image, reliability=settings.get("reliability")
        )
        self._infos = MatchedSubscription(
            self, CameraInfo, self._info_name(image_topic), inbox.put_info, take_latched=True
        )

        self._health = Health(self, self._estimator, inbox, self._images, self._infos.topic)
        # A steady clock, so that a paused simulation still gets its diagnostics.
        self.create_timer(1.0, self._look_around, clock=Clock(clock_type=ClockType.STEADY_TIME))
        self.get_logger().info(self._estimator.device_note)
        self.get_logger().info(f"ready for {image_topic} and {self._infos.topic}")

    def step(self, timeout: float) -> None:
        """Process the newest image, waiting up to `timeout` seconds for one."""
        if frame := self._inbox.take(timeout):
            try:
                self._process(*frame)
            except InputError as error:
                self._health.record_refusal(str(error))

    def _process(self, image: Image | CompressedImage, info: CameraInfo) -> None:
        start, settings = time.perf_counter(), self._settings
        rgb = self._decode(image)
        height, width, _ = rgb.shape
        camera, doubts = read_camera(info, width, height, settings.get("rectified", self._named_rectified))
        self._estimator.min_score = settings.get("min_score", self._estimator.manifest.min_score)
        fruits = self._estimator.estimate(rgb, camera)

        frame = settings.get("frame_id", image.header.frame_id or info.header.frame_id)
        if not frame:
            doubts.append("the image names no frame, so there is no TF: set the frame_id parameter")
        header = Header(stamp=image.header.stamp, frame_id=frame)
        self._outputs.publish(header, fruits, rgb, camera, settings.get("tf_prefix", self.get_namespace()))
        self._health.record_frame(len(fruits), time.perf_counter() - start, doubts)

    def _info_name(self, image_topic: str) -> str:
        remapped = self.resolve_topic_name("camera_info") != self.resolve_topic_name("camera_info", only_expand=True)
        return "camera_info" if remapped else topics.camera_info_beside(image_topic)

    def _look_around(self) -> None:
        self._images.match()
        self._infos.match()
        self._health.report()
