"""What the picker needs from an arm. Positions are metres in pose_node's fixed frame."""

from typing import Protocol

import numpy as np


class Arm(Protocol):
    """Each method returns when the arm is done. The camera's images and TF must flow all the while."""

    def now(self) -> float:
        """Seconds on the clock that stamps the images."""

    def camera_pose(self) -> np.ndarray:
        """4x4, the optical frame in the fixed frame."""

    def move_camera(self, pose: np.ndarray) -> None:
        """Carry the camera to this pose in a straight line, and stop."""

    def hold(self, seconds: float) -> None:
        """Stand still."""

    def pick(self, centre: np.ndarray, diameter: float) -> bool:
        """Take the fruit that is there and put it away. Returns whether that worked."""
