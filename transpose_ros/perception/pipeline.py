"""The whole way of one image, for the node, recordings and benchmarks alike."""

from dataclasses import dataclass, field

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.continuity import Continuity
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.mask import GripperMask
from transpose_ros.perception.tracking.moments import checked_moment
from transpose_ros.perception.tracking.tracker import FruitTracker
from transpose_ros.perception.wanted import Wanted, require_among


@dataclass
class Pipeline:
    estimator: PoseEstimator
    tracker: FruitTracker
    mask: GripperMask | None = None
    wanted: Wanted = field(default_factory=Wanted)
    restart: str | None = field(default=None, init=False)  # why the last image reset the tracker, if it did
    _continuity: Continuity = field(default_factory=Continuity, init=False, repr=False)

    def __post_init__(self) -> None:
        known = [each.name for each in self.estimator.manifest.species]
        require_among("diameters", self.tracker.settings.diameters, known)
        self.wanted.require_classes(known)

    def process(
        self,
        rgb: np.ndarray,
        camera: Camera,
        stamp: float,
        camera_pose: np.ndarray | None = None,
        depth: np.ndarray | None = None,
    ) -> list[Fruit]:
        """The arguments are those of `PoseEstimator.estimate` and `FruitTracker.update`.

        A new calibration or size, or a jump in the camera's pose, resets the tracker.
        """
        camera_pose, stamp = checked_moment(camera_pose, stamp)
        fruits = self.estimator.estimate(rgb, camera, depth, self.tracker.rota, oriented=False)
        if self.mask:
            fruits = self.mask.clear(fruits, rgb.shape[1], rgb.shape[0])
        self.restart = self._continuity.follow(camera, camera_pose, stamp)
        if self.restart:
            self.tracker.reset()
        return self.wanted.among(self.tracker.update(fruits, camera_pose, stamp))
