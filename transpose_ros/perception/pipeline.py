"""The whole way of one image, for the node, recordings and benchmarks alike."""

from dataclasses import dataclass, field

import numpy as np

from transpose_ros.perception.camera import Camera
from transpose_ros.perception.estimator import PoseEstimator
from transpose_ros.perception.fruit import Fruit
from transpose_ros.perception.geometry import norms
from transpose_ros.perception.mask import GripperMask
from transpose_ros.perception.tracking.tracker import FruitTracker
from transpose_ros.perception.wanted import Wanted, require_among

_PLACES = np.array([(0.25, 0.25), (0.75, 0.25), (0.5, 0.5), (0.25, 0.75), (0.75, 0.75)])  # as shares of the image
_SAME_RAY = 0.003  # radians: about 1% of the focal length, which the tracker allows for by default


@dataclass
class Pipeline:
    estimator: PoseEstimator
    tracker: FruitTracker
    mask: GripperMask | None = None
    wanted: Wanted = field(default_factory=Wanted)
    _camera: Camera | None = field(default=None, init=False, repr=False)  # that the tracks began with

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

        A new calibration resets the tracker, whose tracks hold the old one's errors. A new resolution alone does not.
        """
        fruits = self.estimator.estimate(rgb, camera, depth, self.tracker.rota, oriented=False)
        if self.mask:
            fruits = self.mask.clear(fruits, rgb.shape[1], rgb.shape[0])
        if self._camera is None:
            self._camera = camera
        elif not _see_alike(camera, self._camera):
            self._camera = camera
            self.tracker.reset()
        return self.wanted.among(self.tracker.update(fruits, camera_pose, stamp))


def _see_alike(one: Camera, other: Camera) -> bool:
    if one == other:
        return True
    rays, others = (each.rays(_PLACES * (each.width, each.height) - 0.5) for each in (one, other))
    return bool((norms(rays - others) < _SAME_RAY).all())
