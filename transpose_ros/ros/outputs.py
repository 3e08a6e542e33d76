"""The node's result topics."""

import numpy as np
from geometry_msgs.msg import PoseArray
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import Detection3DArray
from visualization_msgs.msg import MarkerArray

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.drawing import annotate
from transpose_ros.perception.fruit import Fruit
from transpose_ros.ros import messages
from transpose_ros.ros.markers import marker_array


class Outputs:
    """Publishes the most urgent result first, and builds none that has no subscriber.

    All publishers are reliable, which suits every subscriber. RViz would show nothing from a best-effort one.
    """

    def __init__(self, node: Node) -> None:
        self._poses = node.create_publisher(PoseArray, "fruit_poses", 10)
        self._detections = node.create_publisher(Detection3DArray, "fruit_detections", 10)
        self._tf = node.create_publisher(TFMessage, "/tf", 100)
        self._markers = node.create_publisher(MarkerArray, "fruit_markers", 10)
        self._picture = node.create_publisher(Image, "fruit_image", 1)
        self._last_tf_stamp = None

    def publish(self, header: Header, fruits: list[Fruit], rgb: np.ndarray, camera: Camera, tf_prefix: str) -> None:
        self._poses.publish(messages.pose_array(header, fruits))
        if self._detections.get_subscription_count():
            self._detections.publish(messages.detection_array(header, fruits))
        # Listeners refuse a transform with no parent, and would keep two poses for one frame and stamp.
        if fruits and header.frame_id and header.stamp != self._last_tf_stamp and self._tf.get_subscription_count():
            self._tf.publish(messages.transforms(header, fruits, tf_prefix))
            self._last_tf_stamp = header.stamp
        if self._markers.get_subscription_count():
            self._markers.publish(marker_array(header, fruits))
        if self._picture.get_subscription_count():
            self._picture.publish(messages.image(header, annotate(rgb, fruits, camera)))
