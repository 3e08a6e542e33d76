"""What the pipeline says of one fruit. Lengths are metres, angles radians, and spreads standard deviations."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Observation:
    """What one image said of a fruit, free of any size prior. Vectors are of unit length, in the optical frame."""

    bearing: np.ndarray  # to the centre of the whole fruit
    bearing_spread: float
    half_angle: float  # the angular radius of the sphere with the fruit's volume
    half_angle_spread: float  # as a share of it
    axis: np.ndarray  # from the centre to the stem
    axis_spread: float
    visible: float  # the share that is neither hidden nor past the image's edge
    range: float | None = None  # to the centre, where a depth image measured it
    range_spread: float | None = None
    cut: bool = False  # whether its outline runs past the image's edge or behind the gripper
    outline: float | None = None  # the half-angle of its box: not its true size, but steadier from view to view


@dataclass(frozen=True, eq=False)
class Fruit:
    label: str
    score: float
    box: tuple[float, float, float, float]  # x0, y0, x1, y1 around the visible part, in the input's pixels
    position: np.ndarray  # (3,), the centre of the whole fruit
    orientation: np.ndarray  # quaternion x, y, z, w; +z points to the stem, and a banana's +x to its outer curve
    covariance: np.ndarray  # (6, 6): x, y, z, then rotation about the frame's x, y, z
    diameter: float  # of the sphere with its volume
    size: np.ndarray  # (3,), its extents along its own axes
    observation: Observation
    id: int | None = None
    ready: bool = False  # whether a gripper can go there now, which only the tracker can establish
    holdup: str = "not tracked"  # why it is not ready; empty if it is
    unseen_for: float = 0.0  # seconds; above 0, its box and observation are from an earlier image


def readiness(fruit: Fruit) -> str:
    return "ready" if fruit.ready else fruit.holdup
