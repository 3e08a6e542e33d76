"""A calibrated camera: pixels to rays and back."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from transpose_ros.perception.calibrations import read_calibration
from transpose_ros.perception.errors import InputError, check_number
from transpose_ros.perception.files import reading

COEFFICIENT_COUNTS = {"plumb_bob": (4, 5), "rational_polynomial": (8, 12, 14), "equidistant": (4,)}
FOV_DEGREES = (5, 120)  # less is likely radians, and more is no pinhole
_STATED_FOV_SPREAD = 0.1  # makers round their figures, often quote the diagonal, and crop for video
_MOST_OFF_CENTRE = 0.2  # as a share of the image's size; real lenses stay within a few percent
_STEPS = np.array([(-1, 0), (1, 0), (0, -1), (0, 1)])[:, None]
_UNTIL_EXACT = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-6)


@dataclass(frozen=True)
class Camera:
    """Intrinsics in pixels, with pixel centres at whole numbers. The frame is optical: x right, y down, z forward."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int
    distortion: tuple[float, ...] = ()
    distortion_model: str = "plumb_bob"
    focal_spread: float = 0.0  # the standard deviation of a guessed focal length, as a share of it

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(map(float, self.distortion)) if any(self.distortion) else ())
        if not np.isfinite([self.fx, self.fy, self.cx, self.cy, self.width, self.height, *self.distortion]).all():
            raise InputError("the calibration holds NaN or infinity: calibrate the camera again")
        if self.fx <= 0 or self.fy <= 0:
            raise InputError(f"the camera is not calibrated (fx = {self.fx:g}, fy = {self.fy:g}): calibrate it")
        if self.width <= 0 or self.height <= 0:
            raise InputError(f"the calibration's image size is {self.width}x{self.height}: it must be positive")
        if self.distortion and len(self.distortion) not in COEFFICIENT_COUNTS.get(self.distortion_model, ()):
            raise InputError(
                f"cannot use distortion model '{self.distortion_model}' with {len(self.distortion)} coefficients; "
                f"the known models and counts are {COEFFICIENT_COUNTS}"
            )
        check_number("focal_spread", self.focal_spread, 0, 1)

    @classmethod
    def from_fov(cls, degrees: float, width: int, height: int) -> Camera:
        """A guess for a camera without a calibration, from its field of view across the image's longer side."""
        check_number("the field of view, in degrees,", degrees, *FOV_DEGREES)
        half = math.radians(degrees) / 2
        focal = max(width, height) / 2 / math.tan(half)
        # A wide lens lies somewhere between a pinhole and a fisheye, whose focal lengths differ by this ratio.
        spread = max(_STATED_FOV_SPREAD, math.log(math.tan(half) / half) / 2)
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height, focal_spread=spread)

    @classmethod
    def from_yaml(cls, path: str | Path) -> Camera:
        """Read the raw image's calibration from a file of ROS, OpenCV or Kalibr."""
        with reading(path, "a camera calibration"):
            arguments = read_calibration(Path(path).expanduser())
        try:
            return cls(*arguments)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error

    @property
    def matrix(self) -> np.ndarray:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    @property
    def focal(self) -> float:
        return math.sqrt(self.fx * self.fy)

    def fits(self, width: int, height: int) -> bool:
        """Whether an image of this size has the calibration's shape."""
        return abs(width / self.width * self.height - height) <= 0.01 * height

    def doubts(self, width: int, height: int) -> list[str]:
        """What a user should check before trusting this calibration for an image of this size."""
        size, doubts = f"{self.width}x{self.height}", []
        if max(abs(self.cx / self.width - 0.5), abs(self.cy / self.height - 0.5)) > _MOST_OFF_CENTRE:
            doubts.append(
                f"the principal point ({self.cx:.0f}, {self.cy:.0f}) is far from the middle of {size}: "
                "the calibration may be for another size"
            )
        if (width, height) != (self.width, self.height):
            doubts.append(f"the calibration is for {size} and was scaled to {width}x{height}")
        return doubts

    def resized(self, width: int, height: int) -> Camera:
        """The same camera for an image scaled to another size. Another shape means a crop that we cannot know."""
        if (width, height) == (self.width, self.height):
            return self
        sx, sy = width / self.width, height / self.height
        if not self.fits(width, height):
            raise InputError(
                f"the image is {width}x{height} but the calibration is for {self.width}x{self.height}, "
                "another shape: calibrate at the image's size"
            )
        cx, cy = (self.cx + 0.5) * sx - 0.5, (self.cy + 0.5) * sy - 0.5
        return replace(self, fx=self.fx * sx, fy=self.fy * sy, cx=cx, cy=cy, width=width, height=height)

    def rays(self, pixels: np.ndarray) -> np.ndarray:
        """Unit rays (N, 3) through pixels (N, 2)."""
        pixels = np.asarray(pixels, float).reshape(-1, 2)
        if self._is_pinhole or not len(pixels):
            plane = (pixels - (self.cx, self.cy)) / (self.fx, self.fy)
        elif self.distortion_model == "equidistant":
            plane = cv2.fisheye.undistortPoints(pixels[:, None], self.matrix, self._coefficients)[:, 0]
        else:
            ideal = cv2.undistortImagePoints(pixels[:, None], self.matrix, self._coefficients, None, _UNTIL_EXACT)
            plane = (ideal.reshape(-1, 2) - (self.cx, self.cy)) / (self.fx, self.fy)
        rays = np.empty((len(plane), 3))
        rays[:, :2], rays[:, 2] = plane, 1
        return rays / np.hypot(np.hypot(plane[:, :1], plane[:, 1:]), 1)

    def project(self, points: np.ndarray) -> np.ndarray:
        """Pixels (N, 2) of points (N, 3) in front of the camera."""
        points = np.ascontiguousarray(points, float).reshape(-1, 3)
        if self._is_pinhole or not len(points):
            return points[:, :2] / points[:, 2:] * (self.fx, self.fy) + (self.cx, self.cy)
        lens = cv2.fisheye if self.distortion_model == "equidistant" else cv2
        pixels, _ = lens.projectPoints(points[:, None], np.zeros(3), np.zeros(3), self.matrix, self._coefficients)
        return pixels.reshape(-1, 2)

    def pixels_per_radian(self, pixels: np.ndarray) -> np.ndarray:
        """The local magnification (N,): the geometric mean over both directions. It is the focal length on the axis."""
        pixels = np.asarray(pixels, float).reshape(-1, 2)
        if self._is_pinhole:
            return self.focal / self.rays(pixels)[:, 2] ** 1.5
        left, right, up, down = self.rays(pixels + _STEPS).reshape(4, -1, 3)
        return 2 / np.sqrt(np.linalg.norm(np.cross(right - left, down - up), axis=1).clip(1e-30))

    def bulge(self, rays: np.ndarray) -> np.ndarray | float:
        """How much more than a pinhole the lens magnifies along unit rays (N, 3)."""
        if self._is_pinhole:
            return 1.0
        return self.pixels_per_radian(self.project(rays)) * rays[:, 2] ** 1.5 / self.focal

    @property
    def _is_pinhole(self) -> bool:
        return not self.distortion and self.distortion_model != "equidistant"

    @property
    def _coefficients(self) -> np.ndarray:
        return np.array(self.distortion or (0.0,) * 4)
