"""6D poses of fruit from one ordinary camera."""

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.errors import InputError
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.fruit import Fruit, Observation

__all__ = ["Camera", "Fruit", "InputError", "Observation", "PoseEstimator"]
