"""Fruit and pictures as messages.

Numbers go through `float`: rclpy sends a numpy float32 or an int in a float64 field as garbage, with no error.
"""

import array
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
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

from transpose_ros.perception.fruit import Fruit, readiness


def components(values: Iterable[float]) -> dict[str, float]:
    """The fields of a Point, Vector3 or Quaternion."""
    return dict(zip("xyzw", map(float, values), strict=False))


def pose(fruit: Fruit) -> Pose:
    return Pose(position=Point(**components(fruit.position)), orientation=Quaternion(**components(fruit.orientation)))


def pose_array(header: Header, fruits: Sequence[Fruit]) -> PoseArray:
    return PoseArray(header=header, poses=[pose(fruit) for fruit in fruits])


def detection_array(header: Header, fruits: Sequence[Fruit]) -> Detection3DArray:
    return Detection3DArray(header=header, detections=[_detection(header, fruit) for fruit in fruits])


def transform(header: Header, child: str, position: np.ndarray, quaternion: np.ndarray) -> TransformStamped:
    placed = Transform(translation=Vector3(**components(position)), rotation=Quaternion(**components(quaternion)))
    return TransformStamped(header=header, child_frame_id=child, transform=placed)


def transforms(header: Header, fruits: Sequence[Fruit], frames: Sequence[str]) -> TFMessage:
    pairs = zip(frames, fruits, strict=True)
    return TFMessage(transforms=[transform(header, frame, fruit.position, fruit.orientation) for frame, fruit in pairs])


def status_array(header: Header, fruits: Sequence[Fruit], frames: Sequence[str]) -> DiagnosticArray:
    """What a Detection3D has no field for."""
    return DiagnosticArray(header=header, status=[_status(*pair) for pair in zip(fruits, frames, strict=True)])


def key_values(values: Mapping[str, object]) -> list[KeyValue]:
    return [KeyValue(key=key, value=str(value)) for key, value in values.items()]


def image(header: Header, rgb: np.ndarray) -> Image:
    height, width, _ = rgb.shape
    data = array.array("B")  # rclpy would check any other type byte by byte
    data.frombytes(rgb.ravel().data)
    return Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width, data=data)


def _status(fruit: Fruit, frame: str) -> DiagnosticStatus:
    values = {
        "label": fruit.label,
        "frame": frame,
        "diameter": f"{fruit.diameter:.5f}",
        "unseen_for": f"{fruit.unseen_for:.3f}",
        "colours": ", ".join(f"{name} {share:.2f}" for name, share in fruit.colours.items() if share >= 0.01),
    }
    level = DiagnosticStatus.OK if fruit.ready else DiagnosticStatus.WARN
    return DiagnosticStatus(name=str(fruit.id), level=level, message=readiness(fruit), values=key_values(values))


def _detection(header: Header, fruit: Fruit) -> Detection3D:
    centre = pose(fruit)
    result = ObjectHypothesisWithPose(
        hypothesis=ObjectHypothesis(class_id=fruit.label, score=float(fruit.score)),
        pose=PoseWithCovariance(pose=centre, covariance=np.asarray(fruit.covariance, float).ravel()),
    )
    box = BoundingBox3D(center=centre, size=Vector3(**components(fruit.size)))
    return Detection3D(header=header, results=[result], bbox=box, id=str(fruit.id))
