"""Fruit and pictures as messages.

Numbers go through `float`: rclpy sends a numpy float32 or an int in a float64 field as garbage, with no error.
"""

import array
from collections.abc import Iterable, Sequence

import numpy as np
from geometry_msgs.msg import (
    Point,
    Pose,
    PoseArray,
    PoseWithCovariance,
    Quaternion,
    Transform,
    TransformStamped,
    Vector3,
)
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from vision_msgs.msg import BoundingBox3D, Detection3D, Detection3DArray, ObjectHypothesis, ObjectHypothesisWithPose

from transpose_ros.perception.fruit import Fruit


def components(values: Iterable[float]) -> dict[str, float]:
    """The fields of a Point, Vector3 or Quaternion."""
    return dict(zip("xyzw", map(float, values), strict=False))


def pose(fruit: Fruit) -> Pose:
    return Pose(position=Point(**components(fruit.position)), orientation=Quaternion(**components(fruit.orientation)))


def pose_array(header: Header, fruits: Sequence[Fruit]) -> PoseArray:
    return PoseArray(header=header, poses=[pose(fruit) for fruit in fruits])


def detection_array(header: Header, fruits: Sequence[Fruit]) -> Detection3DArray:
    return Detection3DArray(header=header, detections=[_detection(header, fruit) for fruit in fruits])


def transforms(header: Header, fruits: Sequence[Fruit], prefix: str) -> TFMessage:
    """Frames are named by rank. TF never forgets a name, so the names must come from a bounded pool."""
    stem = f"{prefix.strip('/')}/fruit".lstrip("/")
    return TFMessage(
        transforms=[
            TransformStamped(header=header, child_frame_id=f"{stem}_{rank}", transform=_transform(fruit))
            for rank, fruit in enumerate(fruits)
        ]
    )


def image(header: Header, rgb: np.ndarray) -> Image:
    height, width, _ = rgb.shape
    data = array.array("B", rgb.tobytes())  # rclpy would check any other type byte by byte
    return Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data)


def _transform(fruit: Fruit) -> Transform:
    return Transform(
        translation=Vector3(**components(fruit.position)), rotation=Quaternion(**components(fruit.orientation))
    )


def _detection(header: Header, fruit: Fruit) -> Detection3D:
    centre = pose(fruit)
    result = ObjectHypothesisWithPose(
        hypothesis=ObjectHypothesis(class_id=fruit.label, score=float(fruit.score)),
        pose=PoseWithCovariance(pose=centre, covariance=np.asarray(fruit.covariance, float).ravel()),
    )
    box = BoundingBox3D(center=centre, size=Vector3(**components(fruit.size)))
    return Detection3D(header=header, results=[result], bbox=box)
