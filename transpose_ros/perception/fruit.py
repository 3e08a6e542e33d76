"""What the pipeline says of one fruit. Lengths are metres, angles radians, and spreads standard deviations."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from transpose_ros.perception.geometry import cross_matrices, dots, matrices

_KNOWN_STEM = 0.5  # the axis's widest spread that gives a stem's point; a 5% chance of the wrong end exceeds it
_UNEVEN = 0.12  # of the way to the stem: no two fruit carry it at quite the same place
_ON_TOP, _STALK_TIP = (0, 0, 0.5), (-0.54, 0, 0.55)  # in the fruit's extents


@dataclass(frozen=True, eq=False)
class Observation:
    """What one image said of a fruit, free of any size prior. Vectors are of unit length, in the optical frame."""

    bearing: np.ndarray  # to the centre of the whole fruit
    bearing_spread: float
    half_angle: float  # the angular radius of the sphere with the fruit's volume
    half_angle_spread: float  # as a share of it
    axis: np.ndarray  # from the centre to the stem
    axis_spread: float  # if it is the right way round
    visible: float  # the share that is neither hidden nor past the image's edge
    range: float | None = None  # to the centre, where a depth image measured it
    range_spread: float | None = None
    cut: bool = False  # whether its outline runs past the image's edge or behind the gripper
    outline: float | None = None  # the half-angle of its box: not its true size, but steadier from view to view
    axis_flip: float = 0.0  # the chance that the stem is at the axis's other end
    bend: np.ndarray | None = None  # to a banana's outer curve
    bend_spread: float | None = None
    focal_spread: float = 0.0  # the camera's, which the spreads above leave out as all its views share the error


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
    colours: dict[str, float] = field(default_factory=dict)  # the share of its visible skin that has each

    @property
    def stem(self) -> np.ndarray | None:
        """Where the stem leaves the fruit, or the tip of a banana's stalk. None unless its direction is well known."""
        return stems_of([self])[0]


def stems_of(fruits: Sequence[Fruit]) -> list[np.ndarray | None]:
    """Each one's `stem`, far sooner than one by one."""
    if not fruits:
        return []
    rotations = matrices(np.array([each.orientation for each in fruits]))
    covariances = np.array([each.covariance for each in fruits])[:, 3:, 3:]
    places = np.array([stem_place(each.size, each.observation.bend is None) for each in fruits])
    stems = np.array([each.position for each in fruits]) + dots(rotations, places[:, None])
    variances = (rotations * (covariances @ rotations))[..., :2].sum(axis=(1, 2)) / 2  # about its x and y
    return [stem if variance <= _KNOWN_STEM**2 else None for stem, variance in zip(stems, variances, strict=True)]


def stem_place(size: np.ndarray, symmetric: bool) -> np.ndarray:
    """In the frame of a fruit with these extents."""
    return size * (_ON_TOP if symmetric else _STALK_TIP)


def at_stems(fruits: list[Fruit]) -> list[Fruit]:
    """Those with a known stem, moved there as points. The covariance takes in how far the stem may swing."""
    moved = []
    for fruit, stem in zip(fruits, stems_of(fruits), strict=True):
        if stem is not None:
            arm, lever = stem - fruit.position, np.eye(6)
            lever[:3, 3:] = -cross_matrices(arm)
            covariance = lever @ fruit.covariance @ lever.T
            covariance[:3, :3] += _UNEVEN**2 * (arm @ arm) * np.eye(3)
            moved.append(replace(fruit, position=stem, covariance=covariance, size=np.zeros(3)))
    return moved


def readiness(fruit: Fruit) -> str:
    return "ready" if fruit.ready else fruit.holdup
